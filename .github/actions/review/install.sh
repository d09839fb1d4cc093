#!/usr/bin/env bash
# Downloads one release of kubekiln, verifies it, and puts it on the PATH of the later steps.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR
source "$GITHUB_ACTION_PATH/lib.sh"

version=${VERSION:-$(sed -n 's/^version = "\(.*\)"$/\1/p' "$GITHUB_ACTION_PATH/../../../Cargo.toml" | head -n 1)}
version=${version#v}
[[ $version =~ ^[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.]+)?$ ]] || fail "the input version must name one release, such as 0.2.0"
[[ $REPOSITORY =~ ^[A-Za-z0-9][-A-Za-z0-9_]*/[-A-Za-z0-9_.]+$ ]] || fail "the input repository must be OWNER/NAME"
[[ $SHA256 =~ ^([0-9a-fA-F]{64})?$ ]] || fail "the input sha256 must be 64 hexadecimal digits"

case $RUNNER_OS-$RUNNER_ARCH in
  Linux-X64) platform=linux-amd64 ;;
  Linux-ARM64) platform=linux-arm64 ;;
  macOS-X64) platform=macos-amd64 ;;
  macOS-ARM64) platform=macos-arm64 ;;
  *) fail "kubekiln has no release for $RUNNER_OS on $RUNNER_ARCH; use a Linux or macOS runner" ;;
esac
archive=kubekiln-$version-$platform.tar.gz
folder=$(new_folder)

# Unlike the release's download links, the API also serves a private repository.
api "repos/$REPOSITORY/releases/tags/v$version" --retry 3 --output "$folder/release.json" ||
  fail "cannot read the release v$version of $REPOSITORY; check the inputs version, repository and token"

download() {
  local id
  id=$(jq --arg name "$1" '.assets[] | select(.name == $name) | .id' "$folder/release.json")
  [[ -n $id ]] || fail "the release v$version of $REPOSITORY has no $1"
  api "repos/$REPOSITORY/releases/assets/$id" --retry 3 --header "Accept: application/octet-stream" --output "$folder/$1" ||
    fail "cannot download $1"
}

download "$archive"
expected=$(tr A-F a-f <<< "$SHA256")
if [[ -z $expected ]]; then
  download SHA256SUMS
  expected=$(awk -v name="$archive" '$2 == name { print $1 }' "$folder/SHA256SUMS")
fi
actual=$(digest < "$folder/$archive")
[[ $actual == "$expected" ]] || fail "$archive has the digest $actual, and should have ${expected:-one in SHA256SUMS}"

tar -xzf "$folder/$archive" -C "$folder" bin/kubekiln
"$folder/bin/kubekiln" --version
echo "$folder/bin" >> "$GITHUB_PATH"
