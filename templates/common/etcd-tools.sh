# shellcheck shell=bash
{#- What etcd-backup and etcd-restore share. They need neither the API nor the kubelet. #}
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
{%- if cluster.tls %}
tls=(--cacert "${KUBE_CERTS_PATH}/{{ item.etcd_ca }}.pem"
  --cert "${KUBE_CERTS_PATH}/{{ item.etcd_client }}.pem" --key "${KUBE_CERTS_PATH}/{{ item.etcd_client }}-key.pem")
{%- else %}
tls=(--cacert /dev/null)
{%- endif %}

{# The peer port offers HTTP/2, and does not speak it. -#}
ask() { curl --http1.1 --silent --fail --globoff --noproxy '*' --max-time 5 "${tls[@]}" "$@"; }

{# within SECONDS COMMAND... -#}
within() {
  local deadline=$((SECONDS + $1))
  until "${@:2}"; do
    [ "$SECONDS" -lt "$deadline" ] || return 1
    sleep 1
  done
}

{# etcd ends a snapshot with the SHA-256 of the rest, and its own status command does not compare the two. -#}
is_whole() {
  [ "$(head --bytes=-32 "$1" | sha256sum | cut -c-64)" = "$(tail --bytes=32 "$1" | od -An -v -tx1 | tr -d ' \n')" ]
}
{%- if item.restores %}
{% if cluster.classic %}
fetch_image() { /opt/kubekiln/bin/fetch-image "${MEMBER_IMAGE}" >/dev/null; }

# Runs a program of etcd's image, which sees the folder $1 as /work.
in_image() {
  local status=0 uuid=$1/pod
  # rkt mounts in its caller's namespace.
  unshare --mount /usr/bin/rkt run --insecure-options=image --stage1-from-dir=stage1-fly.aci --net=host \
    "--uuid-file-save=$uuid" --set-env=ETCDCTL_API=3 "--volume=work,kind=host,source=$1" --mount=volume=work,target=/work \
{%- if cluster.tls %}
    "--volume=certs,kind=host,source=${KUBE_CERTS_PATH},readOnly=true" "--mount=volume=certs,target=${KUBE_CERTS_PATH}" \
{%- endif %}
    "docker://${MEMBER_IMAGE}" "--exec=/usr/local/bin/$2" -- "${@:3}" </dev/null || status=$?
  /usr/bin/rkt rm "--uuid-file=$uuid" >/dev/null 2>&1 || true
  return "$status"
}
{%- else %}
{%- if machine.moved_socket %}
export CONTAINERD_ADDRESS={{ machine.moved_socket | sh }}
{%- endif %}
# The kubelet's, which has etcd's image already.
export CONTAINERD_NAMESPACE=k8s.io
[[ ${MEMBER_IMAGE%%/*} =~ [.:]|^localhost$ ]] || MEMBER_IMAGE=docker.io/${MEMBER_IMAGE}

fetch_image() {
  [ -n "$(ctr images list --quiet "name==${MEMBER_IMAGE}")" ] ||
    ctr images pull --hosts-dir /etc/containerd/certs.d "${MEMBER_IMAGE}" >/dev/null
}

# Runs a program of etcd's image, which sees the folder $1 as /work.
in_image() {
  ctr run --rm --net-host "--mount=type=bind,src=$1,dst=/work,options=rbind:rw" \
    "--mount=type=bind,src=${KUBE_CERTS_PATH},dst=${KUBE_CERTS_PATH},options=rbind:ro" \
    "${MEMBER_IMAGE}" "${0##*/}-$$-$RANDOM" "${@:2}" </dev/null
}
{%- endif %}

# etcd 3.6 has these commands only in etcdutl, which older images lack.
choose_tool() {
  if in_image "$1" etcdutl version >/dev/null 2>&1; then tool=etcdutl; else tool=etcdctl; fi
}

# Has etcd read all of $1/snapshot.db.
revision_of() { in_image "$1" "$tool" snapshot status /work/snapshot.db --write-out=json | jq -e .revision; }
{%- endif %}
