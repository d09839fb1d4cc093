#!/usr/bin/env bash
# Boots a new cluster on a real system's image, upgrades it and reboots it. After each step its pods must reach each other.
# Usage: rehearse.sh FOLDER OS OLD_VERSION NEW_VERSION
set -euo pipefail
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
folder=$(realpath -m "$1") os=$2 old=$3 new=$4
cluster=$folder/cluster.yaml
ssh=(--ssh "ssh -F '$folder/try/ssh_config'")
export KUBECONFIG=$folder/try/kubeconfig

of_nodes() { kubectl get nodes --output "jsonpath={range .items[*]}{.status.nodeInfo.$1}{'\n'}{end}"; }

pods_answer() {
  local pods from to address
  pods=$(kubectl get pods --selector app=web --output "jsonpath={range .items[*]}{.metadata.name} {.status.podIP}{'\n'}{end}") &&
    [ "$(wc -l <<<"$pods")" = 2 ] || return
  while read -r from _; do
    while read -r to address; do
      [ "$(kubectl exec "$from" -- wget -T5 -qO- "http://$address:8080")" = "$to" ] || return
    done <<<"$pods"
    kubectl exec "$from" -- wget -T5 -qO- http://web.default.svc.cluster.local || return
  done <<<"$pods"
}

check() {
  local version=$1 deadline=$((SECONDS + 300))
  until pods_answer && kubekiln status "$cluster" --set "kube_version=$version" "${ssh[@]}"; do
    if ((SECONDS > deadline)); then
      kubectl get pods --all-namespaces --output wide
      exit 1
    fi
    sleep 10
  done
  [ "$(of_nodes kubeletVersion | sort -u)" = "$version" ]
}

kubekiln init "$folder" --os "$os" </dev/null
kubekiln try up "$cluster" --set "kube_version=$old" --dir "$folder/try"
kubectl apply --filename "$here/web.yaml"
check "$old"

kubekiln apply "$cluster" --set "kube_version=$new" "${ssh[@]}" --yes
check "$new"

boots=$(of_nodes bootID)
kubekiln reboot "$cluster" --set "kube_version=$new" "${ssh[@]}" --yes
check "$new"
[ -z "$(comm -12 <(sort <<<"$boots") <(of_nodes bootID | sort))" ]

kubekiln try down --dir "$folder/try"
