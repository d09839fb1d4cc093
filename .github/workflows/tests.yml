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
    strategy:
      fail-fast: false
      matrix:
        # The tier `classic` needs cgroup v1, which the runners do not have.
        tier: [tools, heat, validators, programs, vms, clusters, day-two, slow]
        is_slow: ["${{ github.event_name == 'schedule' || github.event_name == 'workflow_dispatch' }}"]
        exclude: [{tier: slow, is_slow: false}]
    name: ${{ matrix.tier }}
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    steps:
    - uses: actions/checkout@v5
      with:
        persist-credentials: false
    - uses: actions/cache@v4
      with:
        path: |
          ~/.cargo/registry
          target
        key: cargo-${{ matrix.tier == 'tools' }}-${{ hashFiles('Cargo.lock', 'Cargo.toml') }}
    - name: Make room for the tools
      run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
    # The nodes share the runner's kernel, and cannot load modules into it.
    - name: Load what the nodes need of the kernel
      run: sudo modprobe --all overlay br_netfilter nf_conntrack nf_tables
    - name: Let apt find debootstrap, which names a Debian mirror
      run: sudo apt-get update
    - name: Run the tier; the first also has the lints and cargo's tests
      env:
        TIER: ${{ matrix.tier }}
        IS_SLOW: ${{ matrix.is_slow }}
      run: |
        options=(--sudo "--tier=$TIER")
        if [[ $IS_SLOW == true ]]; then
          options+=(--slow)
        fi
        if [[ $TIER == tools ]]; then
          cargo test --locked -- --include-ignored
          .ci/run "${options[@]}"
        else
          tests/run "${options[@]}"
        fi
