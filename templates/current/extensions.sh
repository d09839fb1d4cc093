#!/bin/bash
# Loads the images in /etc/kubekiln/extensions, each only if its digest is the expected one.
# The links are in /run, so an extension that leaves the list is gone at the next boot.
# shellcheck source=/dev/null
. /opt/kubekiln/lib.sh
store=/var/lib/kubekiln/extensions
mkdir -p "$store" /run/extensions

# An image that is loaded stays until a boot finds no use for it.
if [ ! -e "$RUN/extensions.done" ]; then
  for image in "$store"/*; do grep -q " ${image##*/} " /etc/kubekiln/extensions || rm -f "$image"; done
fi

while read -r name expected url; do
  image=$store/$expected
  if [ ! -e "$image" ]; then
    retry curl --fail --silent --show-error --location --globoff --connect-timeout 20 --speed-limit 1000 --speed-time 60 \
      --output "$store/new" "$url" || fail "cannot download the extension $name from $url"
    actual=$(sha256sum <"$store/new" | cut -c1-64)
    [ "$actual" = "$expected" ] || fail "wrong checksum for the extension $name from $url: expected $expected, got $actual"
    sync "$store/new"
    mv "$store/new" "$image"
  fi
  if [ "$(readlink "/run/extensions/$name.raw")" != "$image" ]; then
    touch "$RUN/extensions.stale"
    ln -sf "$image" "/run/extensions/$name.raw"
  fi
done </etc/kubekiln/extensions

if [ -e "$RUN/extensions.stale" ]; then
  systemctl restart systemd-sysext.service || fail "systemd-sysext refuses an extension: see its journal"
  rm "$RUN/extensions.stale"
fi
# systemd-sysext passes over an image that is for another system or has another name inside.
while read -r name _; do
  [ -e "/usr/lib/extension-release.d/extension-release.$name" ] ||
    fail "the extension $name is not loaded: it needs an extension-release.$name that fits this system"
done </etc/kubekiln/extensions
