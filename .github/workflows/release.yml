name: Release

# A tag publishes a release. A run by hand only builds the archives.
on:
  push:
    tags: ["v[0-9]*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
    - uses: actions/checkout@v5
      with:
        persist-credentials: false
    - name: Build the archive
      run: .github/release/build.sh dist
    - name: Render a cluster with what is in it
      run: |
        tar -xzf dist/*.tar.gz -C "$RUNNER_TEMP"
        cd "$RUNNER_TEMP"
        bin/kubekiln init demo
        bin/kubekiln render demo/cluster.yaml --out demo/out
    - name: Refuse a tag that is not the version in Cargo.toml
      if: github.event_name == 'push'
      run: test "$("$RUNNER_TEMP/bin/kubekiln" -V)" = "kubekiln ${GITHUB_REF_NAME#v}"
    - uses: actions/upload-artifact@v4
      with:
        name: ${{ matrix.runner }}
        path: dist/*.tar.gz
        if-no-files-found: error

  publish:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
    - uses: actions/download-artifact@v5
      with:
        merge-multiple: true
    - name: Publish the archives with their checksums
      env:
        GH_TOKEN: ${{ github.token }}
        GH_REPO: ${{ github.repository }}
      run: |
        sha256sum -- *.tar.gz > SHA256SUMS
        options=(--verify-tag --generate-notes)
        if [[ $GITHUB_REF_NAME == *-* ]]; then
          options+=(--prerelease)
        fi
        gh release create "$GITHUB_REF_NAME" "${options[@]}" ./*.tar.gz SHA256SUMS

  install:
    needs: publish
    strategy:
      matrix:
        runner: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 10
    steps:
    - uses: actions/checkout@v5
      with:
        persist-credentials: false
    - name: Install the release as users of the action will
      uses: ./.github/actions/review
    - run: kubekiln check params/flatcar.yaml --report github
