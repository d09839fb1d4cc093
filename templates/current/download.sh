#!/bin/bash
{#- Installs the programs in /etc/kubekiln/downloads, each only if its digest is the expected one. #}
# shellcheck source=/dev/null
. /opt/kubekiln/lib.sh
mkdir -p /opt/bin /opt/cni/bin /var/lib/kubekiln/downloaded

attempt() {
  status=$(curl --silent --show-error --location --globoff --connect-timeout 20 --speed-limit 1000 --speed-time 60 \
    --write-out '%{http_code}' --output "$2" "$1") && [[ $status != 5* && $status != 429 ]]
}

fetch() {
  retry attempt "$1" "$2" || fail "cannot download $1"
  [ "$status" = 200 ] || fail "cannot download $1: HTTP $status"
}

while read -r program name url; do
  expected=$(awk -v name="$name" '$1 == name {print $2}' /etc/kubekiln/checksums 2>/dev/null || true)
  record=/var/lib/kubekiln/downloaded/$program
  installed=/opt/bin/$program
  [ "$program" != cni-plugins ] || installed=/opt/cni/bin/loopback
  if [ -x "$installed" ] && grep -qs "^$name $expected" "$record"; then
    continue
  fi
  if [ -z "$expected" ]; then
    fetch "$url.sha256" "$WORK/digest"
    expected=$(awk '{print $1; exit}' "$WORK/digest")
  fi

{#- Beside its final place, so that a rename installs it, with that folder's SELinux label. #}
  file=/opt/bin/.$program.download
  fetch "$url" "$file"
  actual=$(sha256sum <"$file" | cut -c1-64)
  if [ "$actual" != "$expected" ]; then
    rm -f "$file"
    fail "wrong checksum for $url: expected ${expected:0:64}, got $actual"
  fi
  if [ "$program" = cni-plugins ]; then
    tar --extract --gzip --no-same-owner --file "$file" --directory /opt/cni/bin
    rm "$file"
  else
    chmod 0755 "$file"
    sync "$file"
    mv "$file" "$installed"
  fi
  echo "$name $actual" >"$record"
  echo "installed $name"
done </etc/kubekiln/downloads
