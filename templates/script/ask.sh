# Asks the cluster, with this node's own credentials.

# The value of NAME in one of the node's environment files.
# shellcheck source=/dev/null
variable() { (. "$2" && printf %s "${!1}") 2>/dev/null; }

node_name() { variable NODE_NAME /run/kubekiln/node.env; }

# ask URL CA CERTIFICATE KEY [CURL_OPTION...]
ask() {
  local tls=()
  [[ $1 != https:* ]] || tls=(--cacert "$2" --cert "$3" --key "$4")
  curl --silent --show-error --fail --globoff --noproxy '*' --connect-timeout 3 --max-time 30 "${tls[@]}" "${@:5}" "$1"
}

# ask_api PATH [SERVER]
ask_api() {
  local certs user url=${2:-$(variable API_SERVER /etc/kubekiln/cluster.env)}$1 own=/var/lib/kubelet/pki/kubelet-client-current.pem
  certs=$(variable KUBE_CERTS_PATH /etc/kubekiln/cluster.env)
  for user in admin worker; do
    [ ! -e "$certs/$user.pem" ] || { ask "$url" "$certs/ca.pem" "$certs/$user.pem" "$certs/$user-key.pem"; return; }
  done
  ask "$url" "$certs/ca.pem" "$own" "$own"
}

is_classic() { grep -qx os=container-linux /etc/kubekiln/provisioned; }

# is_api_ready SERVER, which is empty for this node's own.
is_api_ready() {
  if is_classic; then ask_api /healthz "$1"; else ask_api /readyz "$1"; fi >/dev/null 2>&1
}
