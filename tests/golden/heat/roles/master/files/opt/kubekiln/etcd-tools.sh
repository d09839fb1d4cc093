# shellcheck shell=bash
set -euo pipefail
umask 077

fail() {
  echo "$*" >&2
  exit 1
}
[ "$(id -u)" = 0 ] || fail "run this as root"

for file in /etc/kubekiln/{node,cluster}.env "${KUBEKILN_SENT:-}/etc/kubekiln/etcd-backup.env"; do
  # shellcheck source=/dev/null
  . "$file"
done
: "${MEMBER_NAME:=$NODE_NAME}" "${MEMBER_DATA:=/var/lib/etcd}"
tls=(--cacert "${KUBE_CERTS_PATH}/etcd-ca.pem"
  --cert "${KUBE_CERTS_PATH}/etcd.pem" --key "${KUBE_CERTS_PATH}/etcd-key.pem")

ask() { curl --http1.1 --silent --fail --globoff --noproxy '*' --max-time 5 "${tls[@]}" "$@"; }

within() {
  local deadline=$((SECONDS + $1))
  until "${@:2}"; do
    [ "$SECONDS" -lt "$deadline" ] || return 1
    sleep 1
  done
}

is_whole() {
  [ "$(head --bytes=-32 "$1" | sha256sum | cut -c-64)" = "$(tail --bytes=32 "$1" | od -An -v -tx1 | tr -d ' \n')" ]
}
