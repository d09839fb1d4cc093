#!/bin/bash
{#- Runs the cluster's client with the administrator's credentials. #}
set -euo pipefail
program={{ machine.client.program | sh }}
set --{% for word in machine.client.arguments %} {{ word | sh }}{% endfor %} --kubeconfig=/etc/kubernetes/config/admin-kubeconfig.yaml "$@"
{%- if not machine.client.image %}

if ! command -v "$program" >/dev/null; then
  echo "the client $program is missing: install it, or set addons.kubectl" >&2
  exit 127
fi
exec "$program" "$@"
{%- else %}
image={{ machine.client.image | sh }}
mkdir -p /run/kubekiln
folders=(/etc/kubernetes /run/kubekiln{% if cluster.tls %} {{ params.kube_certs_path | sh }}{% endif %})
options=()
{%- if cluster.classic %}
for index in "${!folders[@]}"; do
  options+=("--volume=v$index,kind=host,source=${folders[index]},readOnly=true" "--mount=volume=v$index,target=${folders[index]}")
done

/opt/kubekiln/bin/fetch-image "$image" >/dev/null
uuid=$(mktemp)
trap '/usr/bin/rkt rm "--uuid-file=$uuid" >/dev/null 2>&1 || true; rm -f "$uuid"' EXIT
{#- rkt mounts in its caller's namespace. On the host, a mount inside another would stay, and double with each run. #}
unshare --mount /usr/bin/rkt run --insecure-options=image --stage1-from-dir=stage1-fly.aci --net=host "--uuid-file-save=$uuid" \
  "${options[@]}" "docker://$image" "--exec=$program" -- "$@"
{%- else %}
{%- if machine.moved_socket %}
export CONTAINERD_ADDRESS={{ machine.moved_socket | sh }}
{%- endif %}
for folder in "${folders[@]}"; do
  options+=("--mount=type=bind,src=$folder,dst=$folder,options=rbind:ro")
done

[ -n "$(ctr --namespace kubekiln images list --quiet "name==$image")" ] ||
  ctr --namespace kubekiln images pull --hosts-dir /etc/containerd/certs.d "$image" >/dev/null
exec ctr --namespace kubekiln run --rm --net-host "${options[@]}" "$image" "client-$$" "$program" "$@"
{%- endif %}
{%- endif %}
