name: Tests

on:
  push:
    branches: [main]
  pull_request:
  schedule:
  - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    steps:
    - uses: actions/checkout@v5
      with:
        persist-credentials: false
    - name: Make room for the tools
      run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
    # The nodes share the runner's kernel, and cannot load modules into it.
    - name: Load what the nodes need of the kernel
      run: sudo modprobe --all overlay br_netfilter nf_conntrack nf_tables
    - name: Let apt find debootstrap, which names a Debian mirror
      run: sudo apt-get update
    - name: Run the lints and the tests
      env:
        IS_SLOW: ${{ github.event_name == 'schedule' || github.event_name == 'workflow_dispatch' }}
      run: |
        # The classic kubelets need cgroup v1, which the runners do not have.
        options=(--sudo --without=classic)
        if [[ $IS_SLOW == true ]]; then
          options+=(--slow)
        fi
        .ci/run "${options[@]}"
