# shellcheck shell=bash
# What the stand-ins for Container Linux's three wrappers share.
set -euo pipefail
volumes=()
read -ra options <<<"${RKT_RUN_ARGS:-}"

# share SOURCE[:TARGET] [SETTINGS]. The wrappers' own volumes come first, which is one of the
# orders in which rkt may mount them.
share() {
  local name=coreos-${#volumes[@]}
  volumes+=("--volume=$name,kind=host,source=${1%:*}${2:+,$2}" "--mount=volume=$name,target=${1#*:}")
}

share_notify_socket() {
  if [ -S "${NOTIFY_SOCKET:-}" ]; then
    share "$NOTIFY_SOCKET:/run/systemd/notify"
    options+=(--set-env=NOTIFY_SOCKET=/run/systemd/notify)
  fi
}

# fly IMAGE IMAGE_OPTIONS ARGUMENT...
fly() {
  local image_options
  read -ra image_options <<<"$2"
  exec /usr/bin/rkt run --insecure-options=image --stage1-from-dir=stage1-fly.aci \
    "${volumes[@]}" "${options[@]}" "$1" "${image_options[@]}" -- "${@:3}"
}
