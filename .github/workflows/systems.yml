name: Real systems

on:
  schedule:
  - cron: "43 4 * * 2"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  rehearse:
    name: ${{ matrix.os }}, ${{ matrix.release.from }} to ${{ matrix.release.to }}
    strategy:
      fail-fast: false
      matrix:
        os: [flatcar, fedora-coreos]
        release:
        - {from: v1.34.11, to: v1.35.8}
        - {from: v1.35.8, to: v1.36.5}
        - {from: v1.36.5, to: v1.37.3}
        - {from: v1.37.1, to: v1.37.3}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
    - uses: actions/checkout@v5
      with:
        persist-credentials: false
    - name: Install QEMU, and let this user have KVM
      run: |
        sudo apt-get update
        sudo apt-get install --yes --no-install-recommends qemu-system-x86 qemu-utils
        sudo chown "$USER" /dev/kvm
    - run: cargo install --locked --path .
    - name: Boot, upgrade and reboot a cluster
      env:
        OS: ${{ matrix.os }}
        FROM: ${{ matrix.release.from }}
        TO: ${{ matrix.release.to }}
      run: .github/try/rehearse.sh "$RUNNER_TEMP/cluster" "$OS" "$FROM" "$TO"
    - uses: actions/upload-artifact@v4
      if: failure()
      with:
        name: consoles-${{ matrix.os }}-${{ matrix.release.from }}
        path: ${{ runner.temp }}/cluster/try/machines/*/*.log
