#!/bin/bash
{#- Decides which machine is which node, and approves its certificates. #}
{#- docs/secure/access.md gives the rules. Comments in this form cost no user data. #}
{#- It does without lib.sh, whose record of a failed run would fail a Heat stack. #}
# shellcheck source=/dev/null disable=SC2015
set -uo pipefail
. /etc/kubekiln/cluster.env && . /etc/kubekiln/approver.env && . /run/kubekiln/node.env || exit
certs=${KUBE_CERTS_PATH}
signing=/apis/certificates.k8s.io/v1/certificatesigningrequests
maps=/api/v1/namespaces/kube-system/configmaps
reserved=${API_NAMES},${NODE_NAME},${NODE_IPS},$(sed -E 's/=https:..\[?/,/g; s/\]?:2380//g' <<<"${MASTERS}")
cd /run/kubekiln-approver || exit

api() {
  curl -fsgN --noproxy '*' --max-time 30 --cacert "$certs/ca.pem" --cert "$certs/admin.pem" --key "$certs/admin-key.pem" \
    -H "Content-Type: application/${type:-json}" "${@:2}" "${API_SERVER}$1"
}

has() { [[ ,$1, == *,"$2",* ]]; }
digest() { sha384sum | cut -c-96; }
{#- A decision runs in a subshell. The status 1 denies the request, and 2 leaves it for later. #}
refuse() { echo "$*" && exit 1; }
fetch() { api "$1" >"$2" || exit 2; }
fetch_node() { fetch "/api/v1/nodes?fieldSelector=metadata.name=$1" node; }
is_ready() { fetch_node "$1" && jq -e 'any(.items[].status.conditions[]?; .type + .status == "ReadyTrue")' node >/dev/null; }
subject() { openssl "$@" -noout -subject -nameopt RFC2253 2>/dev/null | grep -qxFe "subject=CN=system:node:$name,O=system:nodes" \
  -e "subject=O=system:nodes,CN=system:node:$name"; }
{%- if item.has_provider or not cluster.in_stack %}
holders() { jq -r --arg name "$name" --arg it ",$1," '.data // {} | to_entries[] | (.value | split(" ")) as $has
  | select(.key != $name and ("," + $has[2] + "," | contains($it))) | [.key, $has[0], $has[1]] | @tsv' records; }
{%- endif %}

{# The signer reads the first block of any kind, and OpenSSL the first that is a request. So there may be only one. -#}
read_request() {
  jq -r '.spec.request | @base64d
    | capture("\\A-+BEGIN CERTIFICATE REQUEST-+\n(?<body>[A-Za-z0-9+/=\n]+)-+END CERTIFICATE REQUEST-+\n?\\z").body' request |
    base64 -d >der
  fetch $maps/kubekiln-nodes records
  read -r had_owner had_pool had_addresses < <(jq -r --arg name "$name" '.data[$name] // ""' records)
  subject req -inform DER -in der || refuse "its subject is not $name"
  ! has "$reserved" "$name" || refuse "$name is a master's name, or the API's"
  [ "$had_owner" != removed ] || refuse "$name was removed"
}
{#- Each of a stack's servers has a name and an address, so its masters save the room for the other rules. #}
{%- if not cluster.in_stack %}

{# The request is signed with the key of a certificate that this name has had, also one that has ended. -#}
is_itself() {
  base64 -d <<<"$earlier" >shown && base64 -d <<<"$signature" >mark && subject x509 -in shown &&
    openssl verify -no_check_time -partial_chain -trusted "$certs/ca.pem" shown &&
    openssl dgst -sha256 -verify <(openssl x509 -in shown -noout -pubkey) -signature mark <<<"$signed"
} >/dev/null 2>&1

{# Only on the kubelet's port: on any other, a Service could lead from one node's address to another's pod. -#}
answers_at() {
  local port
  for port in ${KUBELET_PORTS}; do
    timeout 3 openssl s_client -connect "[$1]:$port" </dev/null | openssl x509 -noout -pubkey |
      cmp -s - <(openssl req -inform DER -in der -noout -pubkey) && return
  done
  return 1
} 2>/dev/null
{%- endif %}

admit() {
  read -r name owner pool listed addresses proof {% if cluster.in_stack %}_{% else %}earlier signature{% endif %} < <(jq -r '.metadata.annotations["kubekiln.io/join"]' request)
  [[ "$name $owner $pool $listed $addresses" =~ ^[-a-z0-9.]+\ (node|config):[-a-z0-9.]+\ [-_.[:alnum:]]+\ [-0-9a-f.:,]+\ [0-9a-f.:,]+$ ]] ||
    refuse "its request is malformed"
  ticket=$(base64 -w0 /etc/kubekiln/pki/join-key | cat - <(printf %s " $owner $pool $listed") | digest) || exit 2
  signed="$name $addresses $(jq -r .spec.request request)"
  [ "$(digest <<<"$ticket $signed")" = "$proof" ] || refuse "its ticket is not from the masters' bundle"
  [[ ($owner == config:* || $owner == "node:$name") && ($listed == - || $listed == "$addresses") ]] ||
    refuse "its ticket is for ${owner#*:} at $listed"
  read_request
  [[ -z $had_owner || ($had_pool == "$pool" && ($had_owner == adopted || $had_owner == "$owner")) ]] ||
    refuse "$name is on record as $had_owner in the pool $had_pool"
{%- if cluster.in_stack %}
  [ "$owner $listed" = "node:$name $addresses" ] || refuse "a stack admits only a machine whose config has its name and address"
  [ "$had_addresses" = "$addresses" ] || ! is_ready "$name" || refuse "a machine at another address is $name"
{%- else %}
  if is_itself; then
    proven=$had_addresses
  elif [[ $had_addresses != "$addresses" ]]; then
    case $owner:$had_owner in
      node:*) ! is_ready "$name" ;;
      *:) fetch_node "$name" && jq -e '.items == []' node >/dev/null ;;
      *) false ;;
    esac || refuse "a machine at another address is $name"
  fi
  if [ "$listed" = - ]; then
    api /api/v1/services | jq -r '.items[] | (.metadata | .name, .name + "." + .namespace),
      .spec.clusterIPs[]?, .spec.externalIPs[]?, (.status.loadBalancer.ingress[]? | .ip // .hostname)' >services || exit 2
    [[ $owner$had_owner != "config:${owner#*:}" ]] || { [[ ! $name =~ \.(svc|pod)(\.|$)|^[0-9.]+$ ]] && ! grep -qxF -- "$name" services; } ||
      refuse "$name could be taken for a Service or a pod"
    for address in ${addresses//,/ }; do
      ! has "${proven:-}" "$address" || continue
{#- `ip` prints the one spelling of an address that the comparisons rely on. #}
      ! has "$reserved" "$address" && [[ $(ip -o route get "$address" 2>/dev/null) == "$address "* ]] &&
        { has "$had_addresses" "$address" || ! grep -qxF "$address" services; } || refuse "$address is a master's, the API's or a Service's"
      while read -r other kind its_pool; do
        [[ $kind != node:* ]] && ! is_ready "$other" || refuse "$address is the address of $other"
{#- With the address left on its record, whoever has that now could take its name. #}
        freed+="\"$other\": \"$kind $its_pool -\","
      done < <(holders "$address")
      answers_at "$address" || refuse "the machine that asks does not answer at $address, on the kubelet's port"
    done
  fi
{%- endif %}
  type=merge-patch+json api $maps/kubekiln-nodes -X PATCH -o /dev/null -d "{\"data\": {${freed:-} \"$name\": \"$owner $pool $addresses\"},
    \"metadata\": {\"resourceVersion\": $(jq .metadata.resourceVersion records)} }" || exit 2
}

{# The bytes of every such extension. OpenSSL's text shows only the first, and a name can imitate its separators. -#}
alt_names() {
  openssl asn1parse -inform DER | grep -aA1 'Subject Alternative Name' | cut -d: -f3-
}

vouch() {
  name=$(jq -r '.spec.username[12:]' request)
  jq -e --arg name "$name" '.data[$name]' known >/dev/null || exit 2
  read_request
{%- if item.has_provider %}
{#- A cloud's controller adds addresses to a Node. The admission policy keeps the kubelet from doing so. #}
  fetch_node "$name"
  names=$(jq -r --arg name "$name" --arg own "$had_addresses" '[.items[] | select(.spec.providerID).status.addresses[]?
    | (if .type | endswith("IP") then "IP:" else "DNS:" end) + .address]
    | if . == [] then ["DNS:" + $name, "IP:" + ($own | split(",")[])] else . end | unique | join(",")' node)
  [[ $names =~ ^[-A-Za-z0-9.:,]+$ ]] || refuse "its Node has a malformed address"
  for it in ${names//,/ }; do
    has "$name,$had_addresses" "${it#*:}" || { ! has "$reserved" "${it#*:}" && [ -z "$(holders "${it#*:}")" ]; } ||
      refuse "${it#*:} is another machine's"
  done
{%- else %}
  names=DNS:$name,$(tr , '\n' <<<"$had_addresses" | LC_ALL=C sort | sed s/^/IP:/ | paste -sd,)
{%- endif %}
  openssl req -new -key "$certs/worker-key.pem" -subj /CN=x -addext "subjectAltName=$names" -outform DER | alt_names >wanted &&
    alt_names <der | cmp -s - wanted || refuse "it does not ask for just $names"
}

{# The Nodes of a cluster that had no records are taken at their word, once. -#}
adopt() {
  api /api/v1/nodes | jq --arg reserved ",$reserved," '{metadata: {name: "kubekiln-nodes"}, data: [.items[]
    | select("," + .metadata.name + "," | inside($reserved) | not) | {key: .metadata.name, value: ([
      "adopted", .metadata.labels["node.kubernetes.io/pool"], ([.status.addresses[]? | select(.type == "InternalIP").address
      | select(test("\\A[0-9a-f.:]+\\z"))] | join(","))] | map(if . == null or . == "" then "-" else . end) | join(" "))}] | from_entries}' >known &&
    api $maps -d @known -o /dev/null
}

while :; do
  { api $maps/kubekiln-nodes >known || adopt; } && api $signing >requests || { sleep 1 && continue; }
{#- A machine waits a minute to join, and a kubelet a quarter of an hour. In a crowd, older requests would take the time
    of those that still count. By chance, the masters take different ones. #}
  jq -r '.items[] | select(.status.conditions | not) | (now - (.metadata.creationTimestamp | fromdate)) as $age
    | if .spec.signerName == "kubernetes.io/kube-apiserver-client-kubelet" and .metadata.annotations["kubekiln.io/join"] and $age < 45 then "admit \(tojson)"
{%- if params.kubelet_serving_certificates %}
      elif .spec.signerName == "kubernetes.io/kubelet-serving" and (.spec.username | startswith("system:node:")) and $age < 1000 then "vouch \(tojson)"
{%- endif %}
      else empty end' requests | shuf -n 30 | while read -r decide json; do
    echo "$json" >request
    reason=$("$decide" </dev/null)
    case $? in 0) verdict=Approved ;; 1) verdict=Denied ;; *) continue ;; esac
    request=$(jq -r '.metadata.name | @uri' request)
    jq --arg type "$verdict" --arg message "$reason" '.status.conditions = [{$type, status: "True", reason: "Kubekiln", $message}]' request |
      api "$signing/$request/approval" -X PUT -d @- -o /dev/null && echo "$verdict $request $reason"
  done
  read -r _ < <(api "$signing?watch=1&timeoutSeconds=10&resourceVersion=$(jq -r .metadata.resourceVersion requests)") || sleep 1
done
