# What a node shows before anything changes. Each prints why it fails.

view=$run/new fetched=/var/cache/kubekiln

lacks() { echo "$*" >&2 && return 1; }

# A copy of kubekiln's own folders as they are going to be.
make_view() {
  local path
  rm -rf "$view"
  for path in /etc/kubekiln /etc/containerd /opt/kubekiln; do
    mkdir -p "$view$path"
    [ ! -d $path ] || cp -aT $path "$view$path"
  done
  for path in "${removed[@]}"; do rm -f "$view$path"; done
  for path in "${written[@]}"; do
    [[ ! $path =~ ^/(etc/kubekiln|etc/containerd|opt/kubekiln)/ ]] ||
      content "$path" | install -D -m "${modes[$path]}" /dev/stdin "$view$path"
  done
  find "$view/etc/containerd" -name hosts.toml -exec sed -i "s|\"/etc/containerd/|\"$view/etc/containerd/|" {} +
}

# shellcheck source=/dev/null
with_new_proxy() { (set -a && { [ ! -e "$view/etc/kubekiln/proxy.env" ] || . "$view/etc/kubekiln/proxy.env"; } && "$@") >/dev/null; }

# authorization SERVER REPOSITORY LOGIN CURL_OPTION...: the token that the registry gives for the login, or else the login.
authorization() {
  local challenge curl=(curl --silent --show-error --globoff --max-time 30 "${@:4}")
  challenge=$(grep -i '^www-authenticate: *bearer' <("${curl[@]}" --output /dev/null --dump-header - "$1/v2/")) || { echo "Basic $3" && return; }
  "${curl[@]}" --fail --get --config <(echo "header = \"Authorization: Basic $3\"") --data-urlencode "scope=repository:$2:pull" \
    --data-urlencode "service=$(sed -rn 's/.*service="([^"]*).*/\1/p' <<<"$challenge")" "$(sed -r 's/.*realm="([^"]*).*/\1/' <<<"$challenge")" |
    jq -er '"Bearer " + (.token // .access_token)'
}

# pull_as LOGIN IMAGE CTR_ARGUMENT... ctr reads a login only from its command line, which all can see, so it gets a header in a file.
pull_as() {
  local host=${2%%/*} name=${2#*/} own server header trust settings
  own=$(mktemp -d "$view/login.XXXXXX") settings=$view/etc/containerd/certs.d/$host
  server=$(sed -n 's/^server = "\(.*\)"/\1/p' "$settings/hosts.toml" 2>/dev/null) || server=https://${host/#docker.io/registry-1.docker.io}
  cat /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt "$settings/ca.pem" >"$own/trust" 2>/dev/null || true
  if grep -qs '^skip_verify = true' "$settings/hosts.toml"; then trust=(--insecure); else trust=(--cacert "$own/trust"); fi
  header=$(authorization "$server" "${name%%[:@]*}" "$1" "${trust[@]}") && mkdir "$own/$host" || return
  { printf 'server = "%s"\n[host."%s"]\n' "$server" "$server"; grep -Es '^(ca|skip_verify) = ' "$settings/hosts.toml" | sort -u
    printf '[host."%s".header]\nauthorization = "%s"\n' "$server" "$header"; } >"$own/$host/hosts.toml"
  runtime "${@:3}" --hosts-dir "$own" "$2"
}

# need_image IMAGE SNAPSHOTTER [LOGIN]
need_image() {
  local runtime_limit=$((patience < 300 ? 300 : patience)) pull=(images pull --snapshotter "$2")
  has_runtime || return 0
  if is_classic; then runtime inspect --type image "$1" >/dev/null 2>&1 || runtime pull "$1" >/dev/null; return; fi
  [ -z "$(runtime images list --quiet "name==$1")" ] || return 0
  # Otherwise containerd 2 pulls in its daemon, which has the old proxy.
  [[ $(runtime images pull --help) != *--local* ]] || pull+=(--local)
  with_new_proxy runtime "${pull[@]}" --hosts-dir "$view/etc/containerd/certs.d" "$1" ||
    { [ -n "$3" ] && with_new_proxy pull_as "$3" "$1" "${pull[@]}"; }
}

need_rkt_image() { [ -z "$is_live" ] || with_new_proxy bash "$view/opt/kubekiln/bin/fetch-image" "$1"; }

# Runs the new download script in a mount namespace, where it installs into $fetched. Empty files stand for what the node has.
need_downloads() {
  local folder folders=(/opt/bin /opt/cni/bin "$state/downloaded")
  (umask 022 && mkdir -p "${folders[@]}")
  if [ "seed $(cat "$state"/downloaded/* 2>/dev/null)" != "$(cat "$fetched/seed" 2>/dev/null)" ]; then
    rm -rf "$fetched" && mkdir -p "$fetched"/{opt/cni,"$state"} && cp -a "$state/downloaded" "$fetched$state/"
    for folder in /opt/bin /opt/cni/bin; do cp -a --attributes-only $folder/ "$fetched$folder"; done
    echo "seed $(cat "$state"/downloaded/* 2>/dev/null)" >"$fetched/seed"
  fi
  KUBEKILN_PATIENCE=20 unshare --mount bash -ec '
    for folder in /etc/kubekiln /opt/kubekiln; do mount --bind "$0$folder" "$folder"; done
    for folder in "${@:2}"; do mount --bind "$1$folder" "$folder"; done
    umask 022 && bash /opt/kubekiln/bin/download' "$view" "$fetched" "${folders[@]}" >/dev/null ||
    { rm -f "$run/download.error" && return 1; }
  need_room /opt/bin/kubelet "$(du --summarize --bytes "$fetched" | cut -f1)"
}

# need_room PATH BYTES, besides a megabyte for the journal.
need_room() {
  local folder=${1%/*}
  while [[ -n $folder && ! -e $folder ]]; do folder=${folder%/*}; done
  [[ ! -d $1 && -d $folder/ && -w $folder/ ]] || lacks "it is a folder, or ${folder:-/} is no folder that can be written to" || return
  (($(stat --file-system --format '%f * %S' "$folder/") > $2 + 1048576)) || lacks "the disk of ${folder:-/} is too full"
}

need_snapshot_room() {
  local gateway
  [ -n "$is_live" ] || return 0
  gateway=$(etcd_gateway) && need_room "$snapshots/new" "$(ask_etcd "$gateway/maintenance/status" --data '{}' | jq -r .dbSize)"
}

# need_account passwd|group NAME
need_account() { getent "$1" "$2" >/dev/null || lacks "there is none on this node"; }

# need_interface PATTERN, for a name or a hardware address.
need_interface() {
  local word
  # shellcheck disable=SC2053
  for word in $(ip -oneline link show | sed -r 's/@\S+//; s/: / /g; s/\\/ /g'); do [[ $word != $1 ]] || return 0; done
  lacks "this node has only: $(ip -brief link show | awk '!/^(lo |veth)/ {sub(/@.*/, "", $1); print $1, "(" $3 ")"}' | head | xargs)"
}

# A disk that the next boot cannot mount would keep the kubelet from starting.
need_disk() {
  local found
  found=$(wipefs --noheadings --output TYPE "$1" 2>/dev/null | sort -u | xargs) || lacks "$node has no disk $1" || return
  [[ -z $found || $found == "$2" ]] || lacks "$1 holds $found, not $2; if none of it is needed, run: wipefs --all $1"
}

need_boot_loader() {
  runs_from_memory || grep -qx os=fedora-coreos "$provisioned" || grub_file >/dev/null ||
    lacks "$node has no OEM partition, where Flatcar keeps its kernel arguments"
}
