#!/usr/bin/env bash
# Builds the release archive for the machine that it runs on: .github/release/build.sh FOLDER
set -euo pipefail

mkdir -p "${1:?name a folder for the archive}"
out=$(cd "$1" && pwd)
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

target=$(rustc -vV | sed -n 's/^host: //p')
flags="-C strip=symbols"
case $target in
  x86_64-unknown-linux-*) platform=linux-amd64 ;;
  aarch64-unknown-linux-*) platform=linux-arm64 ;;
  x86_64-apple-darwin) platform=macos-amd64 ;;
  aarch64-apple-darwin) platform=macos-arm64 ;;
  *) echo "no release is built for $target" >&2 && exit 2 ;;
esac
if [[ $platform == linux-* ]]; then
  # Linked statically, getrandom would need /dev/urandom, which an empty root lacks.
  flags+=' -C target-feature=+crt-static --cfg getrandom_backend="linux_getrandom"'
fi

# Naming the target keeps the flags away from procedural macros, which cannot be linked statically.
RUSTFLAGS=$flags cargo build --release --locked --target "$target"
binary=${CARGO_TARGET_DIR:-target}/$target/release/kubekiln

if [[ $platform == linux-* && $(readelf --program-headers "$binary") == *INTERP* ]]; then
  echo "$binary is not static" >&2
  exit 1
fi

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/bin"
cp "$binary" "$stage/bin/"
"$binary" man --out "$stage/share/man/man1"

version=$("$binary" -V)
archive=$out/kubekiln-${version#kubekiln }-$platform.tar.gz
# Only files are listed, so unpacking into a prefix leaves the modes of its folders alone.
(cd "$stage" && COPYFILE_DISABLE=1 tar -czf "$archive" bin/kubekiln share/man/man1/*.1)
echo "$archive"
