#!/bin/bash
# Turns swap on or off: on DEVICE, in FILE, or else in zram. It overwrites nothing but swap.
# shellcheck source=/dev/null
. /opt/kubekiln/lib.sh
# The settings may have changed by the time that it is turned off.
active=$RUN/swap.active

if [ "$1" = off ]; then
  place=$(cat "$active")
  # At shutdown systemd may have been quicker.
  swapoff "$place" || ! grep -q "^$(realpath "$place") " /proc/swaps || fail "cannot turn off the swap in $place"
  [[ $place != /dev/zram* ]] || zramctl --reset "$place" || true
  [[ $place == /dev/* ]] || rm -f "$place"
  exit 0
fi

signature() { wipefs --noheadings --output TYPE "$1" | sort -u | xargs; }

if [ -n "${DEVICE}" ]; then
  place=${DEVICE}
  retry test -e "$place" || fail "there is no $place to swap to"
  found=$(signature "$place") || fail "cannot read $place"
  [[ -z $found || $found == swap ]] || fail "$place holds $found, not swap, and is left as it is"
  [ -n "$found" ] || mkswap "$place"
elif [ -n "${FILE}" ]; then
  place=${FILE}
  [ ! -e "$place" ] || [ "$(signature "$place")" = swap ] || fail "$place is not a swap file, and is left as it is"
  mkdir -p "${place%/*}/"
  new=$place.kubekiln
  rm -f "$place" "$new"
  install -m 0600 /dev/null "$new"
  # btrfs swaps only to a file that it does not copy on writing.
  chattr +C "$new" 2>/dev/null || true
{%- if cluster.fedora %}
  chcon --type swapfile_t "$new" || true
{%- endif %}
  fallocate --length "${SIZE}" "$new" || { rm "$new" && fail "there is no room for ${SIZE} of swap in $place"; }
  mkswap "$new"
  sync "$new"
  mv "$new" "$place"
else
  modprobe zram
  place=$(zramctl --find --size "${SIZE:-$(awk '/^MemTotal/ {printf "%dK", $2 / 2}' /proc/meminfo)}") || fail "there is no zram"
  mkswap "$place"
fi
grep -q "^$(realpath "$place") " /proc/swaps || swapon "$place" || fail "cannot swap to $place"
echo "$place" >"$active"
