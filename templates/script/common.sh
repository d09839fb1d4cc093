set -eo pipefail

units=/etc/systemd/system pods=/etc/kubernetes/manifests provisioned=/etc/kubekiln/provisioned
api_pod=$pods/kube-apiserver.yaml state=/var/lib/kubekiln run=/run/kubekiln
# `journal` undoes the change under way, and `boot_journal` the part of earlier ones that only a boot can prove.
journal=$state/journal boot_journal=$state/boot-journal pending=$state/pending outcome=$state/outcome
# In /run, so that any reboot clears them.
reboot_needed=$run/reboot-needed login_needed=$run/login-needed

# A line for `kubekiln apply`.
fact() { [ -z "$tells_facts" ] || echo "#kubekiln $*"; }

is_among() {
  local other
  for other in "${@:2}"; do [ "$other" != "$1" ] || return 0; done
  return 1
}

# variable NAME FILE
# shellcheck source=/dev/null
variable() { (. "$2" && printf %s "${!1}") 2>/dev/null; }
node_name() { variable NODE_NAME "$run/node.env"; }
certs_path() { sed -n 's/^kube_certs_path=//p' "$provisioned"; }
owned() { cat /etc/kubekiln/owned /etc/kubekiln/owned-here 2>/dev/null || true; }
is_classic() { grep -qx os=container-linux "$provisioned"; }
runs_from_memory() { [[ -e /run/ostree-live || $(stat --file-system --format %T /) == tmpfs ]]; }
client() { HOME=$run /opt/kubekiln/bin/client "$@"; }

# The drop-ins that keep coreos-cloudinit from writing the first config again at each boot, and their text.
cloud_config_stops=("$units"/{oem-cloudinit,user-{cloudinit@,cloudinit-proc-cmdline,configdrive,configvirtfs,config-ovfenv}}.service.d/kubekiln.conf)
cloud_config_stop=$'[Service]\nExecStart=\nExecStart=/bin/true'
applies_cloud_config() { [[ -e /run/systemd/system/kubekiln-start.service && ! -e ${cloud_config_stops[0]} ]]; }

# An account that the system has keeps the groups that it came with.
is_own_account() { [[ $1 != core && $(id -u "$1") -ge 1000 ]]; }

# False on a node that still waits for its secrets: there, nothing can be waited for.
has_started_kubelet() { [[ $(systemctl show --property InactiveExitTimestampMonotonic kubelet.service) == *=[1-9]* ]]; }

# The file that provisioning put a user's keys in.
key_file() {
  local folder
  folder=$(getent passwd "$1" | cut -d: -f6)/.ssh/authorized_keys.d
  if [ -e "$folder/coreos-cloudinit" ]; then echo "$folder/coreos-cloudinit"; else echo "$folder/ignition"; fi
}

# ask URL CA CERTIFICATE KEY [CURL_OPTION...]
ask() {
  local tls=()
  [[ $1 != https:* ]] || tls=(--cacert "$2" --cert "$3" --key "$4")
  curl --silent --show-error --fail --globoff --noproxy '*' --connect-timeout 3 --max-time 30 "${tls[@]}" "${@:5}" "$1"
}

# ask_api PATH [SERVER [CURL_OPTION...]], with this node's own credentials.
ask_api() {
  local certs user url=${2:-$(variable API_SERVER /etc/kubekiln/cluster.env)}$1 own=/var/lib/kubelet/pki/kubelet-client-current.pem
  certs=$(certs_path)
  for user in admin worker; do
    [ ! -e "$certs/$user.pem" ] || { ask "$url" "$certs/ca.pem" "$certs/$user.pem" "$certs/$user-key.pem" "${@:3}"; return; }
  done
  ask "$url" "$certs/ca.pem" "$own" "$own" "${@:3}"
}

is_api_ready() { if is_classic; then ask_api /healthz "$1"; else ask_api /readyz "$1"; fi >/dev/null 2>&1; }
flag_in() { sed -rn "s/.*--$1=([^\"', ]*).*/\\1/p" "${@:2}" 2>/dev/null | sed -n 1p || true; }
api_flag() { flag_in "$1" "$api_pod"; }
etcd_flag() { flag_in "$1" "$pods/etcd.yaml" "$units"/etcd-member.service.d/*.conf; }

# As this master's API server does.
ask_etcd() { ask "$1" "$(api_flag etcd-cafile)" "$(api_flag etcd-certfile)" "$(api_flag etcd-keyfile)" --max-time 8 "${@:2}"; }

# etcd 3.3 has its JSON gateway under the second name, and earlier releases under the third.
etcd_gateway() {
  local url
  for url in "$(api_flag etcd-servers)"/{v3,v3beta,v3alpha}; do
    ! ask_etcd "$url/cluster/member/list" --data '{}' >/dev/null 2>&1 || { echo "$url" && return; }
  done
  echo "its etcd does not answer" >&2 && return 1
}
