#!/bin/bash
# Before the kubelet starts, shows the masters this node's ticket, unless it has a certificate and is on their record as it is.
{#- It never holds the kubelet back for long. What it cannot do now, it does at a restart that it asks for itself. #}
{#- It does without lib.sh, whose record of a failed run would fail a Heat stack. #}
# shellcheck source=/dev/null disable=SC2015
set -uo pipefail
. /etc/kubekiln/cluster.env && . /run/kubekiln/node.env || exit
folder={{ item.folder | sh }}
current=$folder/kubelet-client-current.pem
signing=/apis/certificates.k8s.io/v1/certificatesigningrequests
waiting=/run/kubekiln/node-join.waiting
umask 077
work=$(mktemp -d /run/kubekiln/node-join.XXXXXX) && cd "$work" || exit
trap 'jobs -p | xargs -r kill; rm -rf "$work"' EXIT

api() {
  curl -fsSg --noproxy '*' --connect-timeout 3 --max-time 10 --cacert "${KUBE_CERTS_PATH}/ca.pem" -H 'Content-Type: application/json' \
    --config <(sed 's/.*/header = "Authorization: Bearer &"/' /etc/kubekiln/pki/bootstrap-token) "${@:2}" "${API_SERVER}$1" 2>said
}

{# False while the API does not accept the token. Masters that keep no records yet leave `record` as it should be. -#}
look() {
  { read -r owner pool listed && read -r ticket; } </etc/kubekiln/ticket || exit
  name=${NODE_NAME} addresses=${NODE_IPS}
  [[ $owner != node:* ]] || name=${owner#node:}
  [ "$listed" = - ] || addresses=$listed
  record="$owner $pool $addresses"
  if api /api/v1/namespaces/kube-system/configmaps/kubekiln-nodes >records; then
    record=$(jq -r --arg name "$name" '.data[$name]' records)
  elif ! grep -q 'error: 40[34]' said; then
    can_work && rm -f $waiting || cp said $waiting
    return 1
  fi
}

can_work() {
  [ "${record##* }" = "$addresses" ] && openssl x509 -in "$current" -noout -checkend 600 -subject -nameopt multiline >found &&
    awk -v name="system:node:$name" '$1 == "commonName" && $3 == name {is = 1} END {exit !is}' found
} 2>/dev/null

ask() {
  local request signed earlier='' signature='' deadline=$((SECONDS + 60))
{#- A node's name and its prefix can pass the 64 characters that OpenSSL allows by default. #}
  printf '%s\n' 'openssl_conf = init' '[init]' 'stbl_section = limits' '[limits]' 'commonName = max:300' '[req]' 'distinguished_name = init' >config
  openssl ecparam -name prime256v1 -genkey -noout -out key &&
    openssl req -new -key key -config config -subj "/O=system:nodes/CN=system:node:$name" -out csr || return
  if [ "$listed" = - ]; then
{#- The masters call back, to see that the key is at the address. #}
    openssl req -x509 -key key -subj /CN=joining -out shown
    openssl s_server -accept {{ item.port }} -cert shown -key key -www -quiet >/dev/null 2>&1 &
  fi
  signed="$name $addresses $(base64 -w0 csr)"
  if [ -s "$current" ]; then
    earlier=$(openssl x509 -in "$current" | base64 -w0) signature=$(openssl dgst -sha256 -sign "$current" <<<"$signed" | base64 -w0)
  fi
  request=$(jq -n --arg request "${signed##* }" \
    --arg join "$name $owner $pool $listed $addresses $(sha384sum <<<"$ticket $signed" | cut -c-96) $earlier $signature" \
    '{metadata: {generateName: "join-", annotations: {"kubekiln.io/join": $join} },
      spec: {$request, signerName: "kubernetes.io/kube-apiserver-client-kubelet", usages: ["digital signature", "client auth"]} }' |
    api $signing -d @- | jq -er .metadata.name) || return
  until api "$signing/$request" >answer && jq -er .status.certificate answer >encoded; do
    ! jq -er '.status.conditions[]? | select(.type != "Approved") | "the masters refuse it: " + .message' answer >said || return
    [ "$SECONDS" -lt "$deadline" ] || { echo "no master has answered its request $request" >said && return 1; }
    sleep "$((SECONDS > 4))".3
  done
{#- As the kubelet stores it, which replaces only a link. #}
  request=$folder/kubelet-client-$(date +%F-%H-%M-%S).pem
  mkdir -p "$folder" && base64 -d encoded | cat - key >"$request" && sync "$request" && ln -sfn "$request" "$current" &&
    record=$addresses && echo "joined as $name"
}

later() { systemd-run --quiet --collect --no-block --unit=kubekiln-node-join /usr/bin/env "$0" "$1" 2>/dev/null; }

if [ $# != 0 ]; then
  sleep "$1"
  until look; do sleep 2; done
  can_work && rm -f $waiting || systemctl --no-block try-restart kubelet.service
elif ! look; then
  later 0
elif { [ "$record" = "$owner $pool $addresses" ] && can_work; } || ask; then
  rm -f $waiting
else
  cat said >&2
  can_work || { cp said $waiting && later 15; }
fi
