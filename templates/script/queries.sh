# What `kubekiln apply` asks of a node, besides running its update script. The first argument names the function.
set -eo pipefail

fact() { echo "#kubekiln $*"; }

# files PATH...
files() {
  local path
  for path; do [ ! -f "$path" ] || fact file "$path" "$(base64 --wrap=0 "$path")"; done
}

# stack_files PATH...: those, and the settings of an insecure registry, whose folder has the registry's name.
stack_files() {
  local path
  files "$@"
  for path in /etc/containerd/certs.d/*/hosts.toml; do
    ! grep -Eqs '^(skip_verify = true|server = "http://)' "$path" || fact file "$path"
  done
}

# Exit status 3 sends the question on to the next master.
need_api() { is_api_ready '' || { echo "its API server is not ready" >&2 && exit 3; }; }

# In pages, since a node's object is large.
nodes() {
  local page next
  need_api
  while true; do
    page=$(ask_api "/api/v1/nodes?limit=250&continue=$next")
    jq -r '.items[] | "#kubekiln node " + ({
      name: .metadata.name,
      address: ([.status.addresses[]? | select(.type == "InternalIP") | .address][0] // ""),
      version: (.status.nodeInfo.kubeletVersion // ""),
      pool: .metadata.labels["node.kubernetes.io/pool"],
      is_cordoned: (.spec.unschedulable == true),
      is_marked: (.metadata.annotations["kubekiln.io/cordoned"] != null)
    } | tojson)' <<<"$page"
    next=$(jq -r '.metadata.continue // "" | @uri' <<<"$page")
    [ -n "$next" ] || break
  done
}

api_flag() { sed -rn "s/.*--$1=([^\"', ]*).*/\\1/p" /etc/kubernetes/manifests/kube-apiserver.yaml | sed -n 1p; }

# As this master's API server does.
ask_etcd() { ask "$1" "$(api_flag etcd-cafile)" "$(api_flag etcd-certfile)" "$(api_flag etcd-keyfile)" --max-time 8 "${@:2}"; }

# Each voting member of etcd, and whether it and the API server beside it are healthy.
members() {
  local list name url host etcd api own
  own=$(variable API_SERVER /etc/kubekiln/cluster.env)
  # etcd 3.3 has the gateway under the second name, and earlier releases under the third.
  for api in v3 v3beta v3alpha; do
    ! list=$(ask_etcd "$(api_flag etcd-servers)/$api/cluster/member/list" --data '{}' 2>/dev/null) || break
  done
  [ -n "$list" ] || { echo "its etcd does not answer" >&2 && exit 3; }
  while read -r name url; do
    host=${url#*://} etcd=down api=down
    [[ -z $url || $(ask_etcd "$url/health" 2>/dev/null | jq -r .health) != true ]] || etcd=up
    [ -z "$url" ] || ! is_api_ready "${own%%:*}://${host%:*}:${own##*:}" || api=up
    fact member "$name" "$etcd" "$api"
  done < <(jq -r '.members[] | select(.isLearner | not) | "\(.name // .ID) \(.clientURLs[0] // "")"' <<<"$list")
}

# Holds the run whose turn it is to update a master, and the uptime at which that ends.
turn=/run/kubekiln-turn

# An update script holds the lock of /etc/kubekiln. A reboot that it began outlasts it.
is_updating() {
  [[ $(systemctl is-system-running 2>/dev/null) == stopping ]] ||
    { [ -d /etc/kubekiln ] && ! flock --shared --nonblock 7 7</etc/kubekiln; }
}

read_turn() {
  umask 077
  exec 8>>"$turn"
  flock 8
  read -r holder ends <"$turn" || true
}

# reserve RUN SECONDS
reserve() {
  local holder ends now
  read_turn
  IFS=. read -r now _ </proc/uptime
  if is_updating; then
    fact updating
  elif [[ $holder != "$1" && $now -lt ${ends:-0} ]]; then
    fact reserved
  else
    echo "$1 $((now + $2))" >"$turn"
  fi
}

# release RUN
release() {
  local holder ends
  read_turn
  [ "$holder" != "$1" ] || : >"$turn"
}

client() { HOME=/run/kubekiln /opt/kubekiln/bin/client "$@"; }

# The mark tells a later run that kubekiln, and not a person, took the node out of service.
cordon() {
  need_api
  client patch node "$1" -p '{"metadata": {"annotations": {"kubekiln.io/cordoned": "by apply"}}, "spec": {"unschedulable": true}}' >/dev/null
}

uncordon() {
  need_api
  client patch node "$1" -p '{"metadata": {"annotations": {"kubekiln.io/cordoned": null}}, "spec": {"unschedulable": null}}' >/dev/null
}

# drain NODE OPTION...
drain() {
  local scratch=--delete-emptydir-data
  need_api
  ! is_classic || scratch=--delete-local-data
  # In oc, the command is below `adm`.
  if client drain --help >/dev/null 2>&1; then set -- drain "$@"; else set -- adm drain "$@"; fi
  client "$@" --ignore-daemonsets "$scratch"
}

"$@" </dev/null
