# What a rotation takes of the objects in the cluster. Each master does it, and those after the first find it done.

only_metadata='Accept: application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1'
only_metadata_list='Accept: application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1'
system_objects=/api/v1/namespaces/kube-system

admin_curl() {
  curl --silent --show-error --globoff --noproxy '*' --connect-timeout 5 --max-time 120 --cacert "$certs/ca.pem" \
    --cert "$certs/admin.pem" --key "$certs/admin-key.pem" "$@"
}

# kube_get PATH [CURL_OPTION...]
kube_get() { admin_curl --fail "${@:2}" "$(wanted_variable API_SERVER)$1"; }

# kube_patch PATH JSON [CURL_OPTION...]
kube_patch() { kube_get "$1" --request PATCH --header 'Content-Type: application/merge-patch+json' --data "$2" "${@:3}"; }

# The API is often away for a moment while another master restarts.
await_api() {
  within_seconds 60 kube_get /version --output /dev/null 2>/dev/null ||
    key_failure "this step of the rotation needs the API, which does not answer at $(wanted_variable API_SERVER)"
}

# The keys of the CAs that pods are given.
published_ca_ids() {
  if is_classic; then
    kube_get "$system_objects/secrets?fieldSelector=type%3Dkubernetes.io/service-account-token" |
      jq -r '[.items[].data["ca.crt"] // empty][-1] // ""' | base64 --decode
  else
    kube_get "$system_objects/configmaps/kube-root-ca.crt" | jq -r '.data["ca.crt"]'
  fi | key_ids ca.pem | sort
}

publishes_own_trust() { [ "$(published_ca_ids 2>/dev/null)" = "$(key_ids ca.pem <"$pki/ca.pem" | sort)" ]; }
publishes_ca_file() { grep -qF -- "--root-ca-file=$certs/ca.pem" "$pods/kube-controller-manager.yaml"; }
own_trust_digest() { key_ids ca.pem <"$pki/ca.pem" | sort | sha256sum | cut -c-16; }

note_pods_with_old_trust() {
  local since names
  since=$(kube_get "$system_objects/configmaps/kube-root-ca.crt" --max-time 10 2>/dev/null |
    jq -r '[.metadata.managedFields[].time] | max') && [ -n "$since" ] || return 0
  names=$(kube_get '/api/v1/pods?labelSelector=k8s-app+notin+(kube-proxy,kube-dns,flannel)' --max-time 30 2>/dev/null |
    jq -r --arg since "$since" '[.items[]
      | select(any(.spec.volumes[]?.projected.sources[]?; .configMap.name == "kube-root-ca.crt"))
      | select(any(.status.containerStatuses[]?.state.running.startedAt // empty; . < $since))
      | .metadata | .namespace + "/" + .name]
      | (.[:10] | join(", ")) + if length > 10 then " and \(length - 10) more" else "" end') || return 0
  [ -z "$names" ] || notes+=("these pods started before the new CA was trusted; restart those that talk to the API: $names")
}

# restart_own_pods NAME VALUE: an annotation replaces the pods of kubekiln's add-ons, once for each value.
# Prints the path that lists the pods of each.
restart_own_pods() {
  local workloads object its_pods
  compgen -G '/etc/kubernetes/addons/*.yaml' >/dev/null || return 0
  workloads=$(HOME=/run/kubekiln /opt/kubekiln/bin/client get --ignore-not-found -o json -f /etc/kubernetes/addons/ |
    jq -r '(.items // [.])[] | select(.kind == "DaemonSet" or .kind == "Deployment") | .metadata as $it
      | (.spec.selector.matchLabels | to_entries | map(.key + "=" + .value) | join(",") | @uri) as $selector
      | "/apis/\(.apiVersion)/namespaces/\($it.namespace)/\(.kind | ascii_downcase)s/\($it.name)"
        + " /api/v1/namespaces/\($it.namespace)/pods?labelSelector=\($selector)"') ||
    key_failure "cannot list the add-ons whose pods have to restart"
  while read -r object its_pods; do
    [ -n "$object" ] || continue
    kube_patch "$object" '{"spec": {"template": {"metadata": {"annotations": {"kubekiln/'"$1"'": "'"$2"'"}}}}}' >/dev/null ||
      key_failure "cannot restart the pods of $object"
    echo "$its_pods"
  done <<<"$workloads"
}

# list_pods_to_restart PATH VALUE
list_pods_to_restart() {
  kube_get "$1" | jq -r --arg value "$2" '[.items[] | select(.status.phase == "Running") | .metadata
    | select((.deletionTimestamp | not) and .annotations["kubekiln/trusts"] != $value) | .name] | join(", ")'
}

# Kubernetes's client library reads its CA once, so a pod from before the first step would lose the API at the switch.
prepare_pods_for_new_ca() {
  local value lists list left last deadline
  await_api
  ! publishes_ca_file || within_seconds 120 publishes_own_trust ||
    key_failure "the controller manager does not give pods both CAs: has every master taken the step before this one?"
  value=$(own_trust_digest)
  lists=$(restart_own_pods trusts "$value") || exit 1
  while read -r list; do
    last=
    # The pods go one at a time, so the wait lasts while they make progress.
    until [ -z "$list" ] || { left=$(list_pods_to_restart "$list" "$value") && [ -z "$left" ]; }; do
      [[ -n $deadline && $left == "$last" ]] || deadline=$((SECONDS + 180))
      [ "$SECONDS" -lt "$deadline" ] ||
        key_failure "these pods trust only the old CA, and are not being replaced: $left. Is a node down?"
      last=$left
      sleep 1
    done
  done <<<"$lists"
  echo "the pods of kubekiln's add-ons trust both CAs"
}

# A leader that has had the time to publish its own CAs.
is_led_by_another_master() {
  kube_get /apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-controller-manager 2>/dev/null |
    jq -r --arg own "$(uname -n)_" '.spec | (.holderIdentity | startswith($own) | not)
      and now - (.acquireTime[:19] + "Z" | fromdate) > 20' 2>/dev/null | grep -qx true
}

is_publishing_decided() { publishes_own_trust || is_led_by_another_master; }

# If the leader is a master that has yet to take this step, its own script does this.
take_old_ca_from_pods() {
  publishes_ca_file && within_seconds 90 is_publishing_decided && publishes_own_trust || return 0
  restart_own_pods trusts "$(own_trust_digest)" >/dev/null
}

# publish_client_ca KEY FILE. Aggregated API servers trust what this ConfigMap holds. The API servers only ever add to it,
# so masters that have yet to take this step put the old CA back, and the last one takes it out for good.
publish_client_ca() {
  local status
  await_api
  status=$(kube_patch "$system_objects/configmaps/extension-apiserver-authentication" \
    "$(jq -Rs --arg key "$1" '{data: {($key): .}}' "$pki/$2")" --output /dev/null --write-out '%{http_code}' 2>/dev/null) ||
    [ "$status" = 404 ] || key_failure "cannot take the old CA out of the ConfigMap extension-apiserver-authentication"
}

# The ID that the API server puts into the tokens that it signs.
token_signer() {
  openssl pkey -pubin -in "$certs/service-account.pem" -outform DER | openssl dgst -sha256 -binary | base64 | tr /+ _- | tr -d =
}

# By its signature, since old releases put no ID into a token.
is_from_token_signer() {
  local algorithm signature=/run/kubekiln/signature digits half
  algorithm=$(from_base64url "${1%%.*}" | jq -r .alg) && from_base64url "${1##*.}" >"$signature" || return 1
  if [[ $algorithm == ES* ]]; then
    # A token has the two numbers side by side, and OpenSSL wants them in DER.
    digits=$(od -An -v -tx1 "$signature" | tr -d ' \n') && half=$((${#digits} / 2))
    printf 'asn1=SEQUENCE:both\n[both]\nr=INTEGER:0x%s\ns=INTEGER:0x%s\n' "${digits:0:half}" "${digits:half}" >"$signature.cnf"
    openssl asn1parse -genconf "$signature.cnf" -noout -out "$signature" || return 1
  fi
  printf %s "${1%.*}" | openssl dgst "-sha${algorithm:2}" -verify "$certs/service-account.pem" -signature "$signature"
} >/dev/null 2>&1

# Prints the path of each token Secret that is `empty`, or has a token from the `other` key.
list_stored_tokens() {
  local path token
  kube_get '/api/v1/secrets?fieldSelector=type%3Dkubernetes.io/service-account-token' |
    jq -r '.items[] | "/api/v1/namespaces/\(.metadata.namespace)/secrets/\(.metadata.name) \(.data.token // "")"' |
    while read -r path token; do
      case $1:$token in
        empty:) echo "$path" ;;
        other:?*) is_from_token_signer "$(base64 --decode <<<"$token")" || echo "$path" ;;
      esac
    done
}

# $1 lists the Secrets that were emptied.
are_tokens_refilled() {
  local empty
  empty=$(list_stored_tokens empty) && ! grep -qxFf <(echo "$1") <<<"$empty"
}

# The controller manager fills a token Secret that has no token.
reissue_stored_tokens() {
  local stale path
  await_api
  stale=$(list_stored_tokens other) || key_failure "cannot list the Secrets that hold service account tokens"
  [ -n "$stale" ] || return 0
  while read -r path; do
    kube_patch "$path" '{"data": {"token": null}}' >/dev/null ||
      key_failure "cannot take the old token out of $path; if it is immutable, delete it and make it again"
  done <<<"$stale"
  within_seconds 180 are_tokens_refilled "$stale" || key_failure "the controller manager does not reissue the tokens"
  path=$(list_stored_tokens other) && [ -z "$path" ] ||
    key_failure "the controller manager still signs with the other key: has every master taken the step before this one?"
  echo "stored service account tokens reissued: $(wc -l <<<"$stale")"
}

# A patch that changes nothing makes an API server store a Secret again if, and only if, another key than its first
# encrypted it. This sends one for each line of PATH VERSION, and prints the lines again with the versions afterwards.
touch_secrets() {
  sed -r "s|^([^ ]+) .*|url = \"$1\\1\"|" |
    admin_curl --config - --request PATCH --header 'Content-Type: application/merge-patch+json' --header "$only_metadata" \
      --data '{}' --fail-early |
    jq -r 'if .kind != "Status" then .metadata | "/api/v1/namespaces/\(.namespace)/secrets/\(.name) \(.resourceVersion)"
      elif .code == 404 then empty else error(.message) end'
}

# A master that still encrypted with the old key would undo the rewriting.
check_masters_encrypt_alike() {
  local own probe=$system_objects/secrets/kubekiln-key-probe servers server before after
  own=$(wanted_variable API_SERVER)
  admin_curl --header 'Content-Type: application/json' --data '{"metadata": {"name": "kubekiln-key-probe"}}' "$own${probe%/*}" >/dev/null
  before=$(touch_secrets "$own" <<<"$probe new") && after=$(touch_secrets "$own" <<<"$probe new") && [ -n "$before" ] ||
    key_failure "cannot write the Secret kube-system/${probe##*/}, which shows whether the masters encrypt alike"
  servers=$(kube_get /apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes |
    jq -r '.ports[0].port as $port | .endpoints[]?.addresses[] | "https://\(if contains(":") then "[\(.)]" else . end):\($port)"') ||
    echo "note: cannot list the other masters, to ask which key they encrypt with"
  # A webhook that changes every Secret leaves nothing to compare.
  [ "$after" = "$before" ] || servers=
  for server in $servers; do
    after=$(touch_secrets "$server" <<<"$before") || { echo "note: cannot ask $server which key it encrypts with" && continue; }
    [ "$after" = "$before" ] || break
  done
  kube_get "$probe" --request DELETE >/dev/null || true
  [[ -z $servers || -z $after || $after == "$before" ]] ||
    key_failure "the API server at $server encrypts with the other key: that master missed the step before this one"
}

rewrite_secrets() {
  local left after round total
  await_api
  check_masters_encrypt_alike
  left=$(kube_get /api/v1/secrets --header "$only_metadata_list" |
    jq -r '.items[]?.metadata | "/api/v1/namespaces/\(.namespace)/secrets/\(.name) \(.resourceVersion)"') ||
    key_failure "cannot list the Secrets, so the old encryption key stays"
  total=$(grep -c . <<<"$left" || true)
  # A Secret is done when a patch leaves it as it is. One that changes every time is being stored anew anyway.
  for round in 1 2 3; do
    [ -n "$left" ] || break
    after=$(touch_secrets "$(wanted_variable API_SERVER)" <<<"$left") ||
      key_failure "cannot rewrite every Secret, so the old encryption key stays"
    left=$(grep -vxFf <(echo "$left") <<<"$after" || true)
    [ "$round" != 1 ] || echo "Secrets rewritten: $(grep -c . <<<"$left" || true) of $total"
  done
}

check_secrets_are_readable() {
  await_api
  within_seconds 60 kube_get /api/v1/secrets --header "$only_metadata_list" --output /dev/null ||
    key_failure "the API server cannot read every Secret without the old encryption key;" \
      "bring the key back with 'kubekiln secrets rotate FILE encryption-key --back', and apply that"
}
