#!/bin/bash
# Approves a minion's request for a serving certificate, if the name and the addresses are its own.
{#- docs/hardening.md gives the rules. Comments in this form cost no user data. #}
{#- It does without lib.sh, whose record of a failed run would fail a Heat stack. #}
# shellcheck source=/dev/null disable=SC2015
set -euo pipefail
. /etc/kubekiln/cluster.env
. /etc/kubekiln/approver.env
certs=${KUBE_CERTS_PATH}
signing=/apis/certificates.k8s.io/v1/certificatesigningrequests
# No kubelet may set or remove a label with this prefix.
prefix=kubekiln.node-restriction.kubernetes.io
mkdir -p /run/kubekiln/approver/seen
cd /run/kubekiln/approver

api() {
  curl -fs --noproxy '*' --max-time 30 --cacert "$certs/ca.pem" --cert "$certs/admin.pem" --key "$certs/admin-key.pem" \
    "${@:2}" "${API_SERVER}$1"
}

label() {
  api "/api/v1/nodes/$1" -X PATCH -H 'Content-Type: application/merge-patch+json' -o /dev/null -w '%{http_code}' \
    -d '{"metadata": {"labels": {'"$2"'} } }'
}

listed() {
  jq -r ".items | sort_by(.metadata.creationTimestamp)[] | select($1)
    | [.metadata.uid, (.metadata.creationTimestamp | fromdate), $2] | @tsv" requests
}

is_name() { [[ $1 =~ ^[a-z0-9][-a-z0-9.]*$ ]]; }
has() { [[ ,$1, == *,"$2",* ]]; }
refuse() { echo "$*" && exit 1; }

{# The bytes of every such extension. OpenSSL's text shows only the first, and a name can imitate its separators. -#}
alt_names() {
  openssl asn1parse -inform DER | grep -aA1 'Subject Alternative Name' | cut -d: -f3-
}

# What the kubelet at an address presents: none, own (for $name) or other.
served() {
  local port said
  for port in ${KUBELET_PORTS}; do
    said=$(timeout 5 openssl s_client -brief -nameopt RFC2253 -connect "[$1]:$port" 2>&1 </dev/null)
    grep -qxF "Peer certificate: CN=system:node:$name,O=system:nodes" <<<"$said" && echo own && return
    grep -q '^[0-9A-F]*:error:.*alert number 80$' <<<"$said" && echo none && return
  done
  echo other
}

{# Errors do not end this function by themselves, so each step must say what has to hold. -#}
approve() {
  local name joined approved claimed recorded address state subject
  name=$(jq -r '.spec | select(any(.groups[]; . == "system:nodes")).username | select(startswith("system:node:"))[12:]' request)
  is_name "$name" && read -r _ joined approved claimed recorded < <(awk -v name="$name" '$1 "" == name' nodes) ||
    refuse "it does not come from a registered node"
  [[ -n $claimed && $claimed != *[^0-9a-f:.,]* ]] || refuse "$name has no valid addresses"

  jq -r '.spec.request | @base64d
    | capture("\\A-+BEGIN CERTIFICATE REQUEST-+\n(?<body>[A-Za-z0-9+/=\n]+)-+END CERTIFICATE REQUEST-+\n?\\z").body' request |
    base64 -d >der
  subject=$(openssl req -inform DER -in der -noout -subject -nameopt RFC2253 2>/dev/null)
  [[ $subject == "subject=CN=system:node:$name,O=system:nodes" || $subject == "subject=O=system:nodes,CN=system:node:$name" ]] ||
    refuse "its subject is not $name"
  openssl req -new -key "$certs/worker-key.pem" -subj /CN=x -addext "subjectAltName=DNS:$name,IP:${claimed//,/,IP:}" -outform DER |
    alt_names >wanted && alt_names <der | cmp -s - wanted || refuse "it does not ask for just $name and $claimed"

  ! has "$reserved" "$name" || refuse "$name is a master's name, or the API's"
  [[ ! $name =~ \.(svc|pod)(\.|$)|^[0-9.]+$ ]] && { [ -n "$recorded" ] || ! grep -qxF "$name" services; } ||
    refuse "$name could be taken for a Service or a pod"
  for address in ${claimed//,/ }; do
    ! has "$reserved" "$address" || refuse "$address is a master's address, or the API's"
    ! has "$(awk -v name="$name" '$1 "" != name {printf "%s,", $5}' nodes)" "$address" || refuse "another node holds $address"
    ((joined <= approved)) && has "$recorded" "$address" && continue
    has "$recorded" "$address" || ! has "$(awk -v name="$name" '$1 "" != name {printf "%s,", $4}' nodes)" "$address" ||
      refuse "another node reports $address"
    has "$recorded" "$address" || ! grep -qxF "$address" services || refuse "$address is a Service's"
{#- This prints the one spelling of an address that the comparisons above rely on. #}
    [[ $(ip -o route get "$address" 2>/dev/null) == "$address "* ]] || refuse "$address is no other machine's address"
{%- if cluster.openstack %}
{#- The security group keeps a master from the kubelet's floating IP. Its fixed address shows who asks. #}
    ! grep -qxF "$name $address" floating || continue
{%- endif %}
    state=$(served "$address")
    [[ $state == none || ($state == own && $joined -le $approved) ]] || refuse "the kubelet at $address is not the one that asks"
  done
  for address in ${recorded//,/ }; do
    ((joined <= approved)) || [ "$(served "$address")" != own ] || refuse "$name joined twice, and is still at $address"
  done

  address=${claimed//:/-}
  label "$name" "\"$prefix/approved\": \"$1\", \"$prefix/addresses\": \"${address//,/_}\"" >/dev/null &&
    jq '.status.conditions = [{type: "Approved", status: "True", reason: "OwnAddresses"}]' request |
    api "$signing/$(jq -r '.metadata.name | @uri' request)/approval" -X PUT -H 'Content-Type: application/json' -d @- -o /dev/null ||
    refuse "the API did not take the approval"
}

api $signing >requests || exit 0

# The bootstrap token gives any name, so a node is marked with the time when its name was last given.
listed '.spec.signerName == "kubernetes.io/kube-apiserver-client-kubelet" and .status.certificate
  and (.spec.username | startswith("system:node:") | not)' .status.certificate >joins
while read -r uid time certificate; do
  [ ! -e "seen/$uid" ] || continue
  name=$(base64 -d <<<"$certificate" | openssl x509 -noout -subject -nameopt multiline | sed -n 's/^ *commonName *= system:node://p')
  ! is_name "$name" || [[ $(label "$name" "\"$prefix/joined\": \"$time\"") =~ 200|404 ]] || refuse "cannot label $name"
  touch "seen/$uid"
done <joins

{# A kubelet asks anew after 15 minutes, so nobody honest waits for an older request. -#}
listed '.spec.signerName == "kubernetes.io/kubelet-serving" and (.status.conditions | not)
  and now - (.metadata.creationTimestamp | fromdate) < 1000' '(tojson | @base64)' >pending
[ -s pending ] || exit 0
reserved=${API_NAMES},$(sed -E 's/=https:..\[?/,/g; s/\]?:2380//g' <<<"${MASTERS}")
{# A kubelet writes its own addresses, so anything but an address becomes `?` before the shell sees it. -#}
api /api/v1/nodes{% if cluster.openstack %} | tee listed{% endif %} | jq -r --arg prefix $prefix '.items[] | .metadata.labels as $has | [
  .metadata.name, $has[$prefix + "/joined"] // 0, $has[$prefix + "/approved"] // 0,
  ([.status.addresses[]? | select(.type | endswith("IP")).address | (select(test("\\A([0-9.]+|[0-9a-f:]+)\\z")) // "?")]
    | unique | join(",") | sub("^$"; "?")),
  ($has[$prefix + "/addresses"] // "" | gsub("-"; ":") | gsub("_"; ","))] | @tsv' >nodes
{%- if cluster.openstack %}
jq -r '.items[] | .metadata.name as $name | def of($type): [.status.addresses[]? | select(.type == $type).address];
  select(.spec.providerID and of("InternalIP") != []) | (of("ExternalIP") - of("InternalIP"))[] | [$name, .] | @tsv | sub("\t"; " ")' listed >floating
{%- endif %}
api /api/v1/services | jq -r '.items[] | (.metadata | .name, .name + "." + .namespace),
  .spec.clusterIPs[]?, .spec.externalIPs[]?, (.status.loadBalancer.ingress[]? | .ip // .hostname)' >services
while read -r uid time encoded; do
  base64 -d <<<"$encoded" >request
  if reason=$(approve "$time" </dev/null); then reason=approved; else reason="left pending: $reason"; fi
  [ "$reason" = "$(cat "seen/$uid" 2>/dev/null)" ] || echo "$(jq .metadata.name request) is $reason"
  echo "$reason" >"seen/$uid"
done <pending
