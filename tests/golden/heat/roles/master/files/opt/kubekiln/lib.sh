# shellcheck shell=bash
set -euo pipefail

RUN=/run/kubekiln
job=${0##*/}
mkdir -p "$RUN" /var/lib/kubekiln
WORK=$(mktemp -d "$RUN/$job.XXXXXX")

finish() {
  if [ "$?" = 0 ]; then
    rm -f "$RUN/$job.error"
    touch "$RUN/$job.done"
  else
    cat "$WORK/reason" >"$RUN/$job.error" 2>/dev/null || echo "see the journal" >"$RUN/$job.error"
  fi
  rm -rf "$WORK"
}
trap finish EXIT
trap 'exit 143' TERM INT

fail() {
  echo "$*" | tee "$WORK/reason" >&2
  exit 1
}

load() {
  set -a
  # shellcheck source=/dev/null
  . "$1"
  set +a
}

retry() {
  local deadline=$((SECONDS + ${KUBEKILN_PATIENCE:-300}))
  until "$@"; do
    [ "$SECONDS" -lt "$deadline" ] || return 1
    sleep 2
  done
}

cloud_curl() {
  if [ -n "${OPENSTACK_CA:-}" ]; then
    cat /etc/ssl/certs/ca-certificates.crt /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem >"$WORK/trust" 2>/dev/null || true
    printf '\n%b\n' "${OPENSTACK_CA}" >>"$WORK/trust"
    set -- --cacert "$WORK/trust" "$@"
  fi
  curl --silent --show-error --max-time 60 --header 'Content-Type: application/json' "$@"
}

load /etc/kubekiln/cluster.env
[ ! -e /etc/kubekiln/proxy.env ] || load /etc/kubekiln/proxy.env
