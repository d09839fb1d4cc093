#!/bin/bash
{#- Takes the steps in /etc/kubekiln/addons.plan, and goes on trying those that fail until a deadline. #}
# shellcheck source=/dev/null
. /opt/kubekiln/lib.sh
deadline=$((SECONDS + {{ params.addons.timeout }}))
export HOME=$WORK
cd "$WORK" || exit

client() {
  local code=0
  /opt/kubekiln/bin/client --request-timeout=30s{% if machine.addons.lists_objects %} ${config:+"--kubeconfig=$config"}{% endif %} "$@" </dev/null >out 2>said || code=$?
  [[ $code != 126 && $code != 127 ]] || fail "cannot run the client: $(cat said)"
  return "$code"
}

{# The client's errors on one line, less the values that it quotes: they may be Secrets. -#}
errors() {
  sed -r '/^Warning: /d; /error when (applying patch|retrieving current)/,/for: "/{/for: "/!d}
    s/,? (error found in #|got &).*//' said | tr '\n' ' ' | cut -c-2000
}

has_time() {
  [ "$SECONDS" -lt "$deadline" ] && sleep "$1"
}

apply() {
{%- if cluster.classic %}
{#- These releases' server-side apply refuses a port with no protocol, so it is only for what is too large otherwise. #}
  client apply -f "$1" || { grep -q 'annotations: Too long' said && client apply --server-side --force-conflicts -f "$1"; } &&
{%- else %}
{#- Server-side apply refuses a few things that client-side apply lets pass, such as a variable that is set twice. #}
  client apply --server-side --force-conflicts --field-manager=kubekiln -f "$1" ||
    { grep -Eq 'duplicate entries|managedFields must|uid mismatch' said && client apply --field-manager=kubekiln -f "$1"; } &&
{%- endif %}
    cat out said
}

{# plain KIND LINES NAME FILE. A namespace or CRD is cut out of its file, so that it can go first. -#}
plain() {
  sed -n "${2#-}p" "$4" >manifest 2>said && apply "$WORK/manifest" || return 1
{%- if machine.addons.awaits_crds %}
  [ "$1" = crd ] || return 0
  for wait in 1 1 2 3 5 0; do
    client get customresourcedefinition "$3" -o 'jsonpath={.status.conditions[?(@.type=="Established")].status}' &&
      grep -q True out && return 0
    sleep "$wait"
  done
  echo "the CRD $3 is not established" >>said
  return 1
{%- endif %}
}
{%- if machine.addons.fetches %}

{# Downloads are kept, so that a later boot needs no network. -#}
kept=/var/lib/kubekiln/addons
install -d -m 700 "$kept"
for file in "$kept"/*; do
  grep -rqs "^${file##*/} " /etc/kubernetes/addons || rm -f "$file"
done

fetch() {
  local digest url actual
  read -r digest url <"$1"
  cp "$kept/$digest" manifest 2>said && [ "$(sha256sum <manifest)" = "$digest  -" ] && return
  curl -fsSLg --connect-timeout 20 --speed-limit 1000 --speed-time 30 -o manifest "$url" 2>said ||
    { echo "from $url" >>said && return 1; }
  actual=$(sha256sum <manifest | cut -c-64)
  [ "$actual" = "$digest" ] || { echo "wrong sha256 for $url: expected $digest, got $actual" >said && return 99; }
  cp manifest "$kept/$digest" || true
}
{%- endif %}
{%- if machine.addons.once %}

{# This Secret has a key for each object that was created once, and for each manifest that is done. -#}
record=(kubekiln-applied-once --namespace=kube-system)
{#- Container Linux's jq has no regular expressions. #}
key='def key: (.apiVersion | split("/")[:-1]) + [.kind, .metadata.namespace // "", .metadata.name] | join("_") | @uri | split("%") | join("-")[:253];'

{# Unlike apply, create cannot change an object that exists. -#}
once() {
  jq --slurpfile record record "$key"'select($record[0].data[key] | not)' "$1" >new 2>said || return 1
  [ -s new ] || return 0
  client get -f "$WORK/new" --ignore-not-found -o json &&
    jq --slurpfile found out "$key"'key as $key | select([$found[] | (.items // [.])[] | key] | index([$key]) | not)' new >missing 2>said &&
    { [ ! -s missing ] || { client create -f "$WORK/missing" && cat out; }; }
}

{# The API of v1.9 gives an empty value back as null, so each is "1". -#}
remember() {
  { [ -s record ] || client create secret generic "${record[@]}"; } &&
    client patch secret "${record[@]}" -p "$(jq -cs --arg mark "$1" "$key"'{data: (map(key) + [$mark] | map({(.): "MQ=="}) | add)}' objects)"
}
{%- endif %}
{%- if machine.addons.lists_objects %}

{# add FORM always|once NAMESPACE PATH -#}
add() {
  local config='' put=${2/always/apply} whole=manifest
{#- With --namespace, the client would refuse the objects that name another. #}
  if [ "$3" != - ]; then
{#- The `config` of v1.9 sees only a --kubeconfig that comes after it. #}
    client config view --kubeconfig=/etc/kubernetes/config/admin-kubeconfig.yaml --raw -o json &&
      jq --arg name "$3" '.contexts[].context.namespace = $name' out >kubeconfig || return 1
    config=$WORK/kubeconfig
  fi
  if [ "$1" = add-kustomize ]; then client kustomize "$4" && mv out manifest; else cp "$4" manifest 2>said; fi || return 1
{%- if machine.addons.once %}
  if [ "$2" = once ]; then
    mark=$(cat - manifest <<<"$3" | sha256sum | cut -c-64) whole=objects
    client get secret "${record[@]}" --ignore-not-found -o json && mv out record || return 1
    ! grep -q "$mark" record || return 0
  fi
{%- endif %}
{%- if machine.addons.fetches %}
  [ "$1" != add-url ] || fetch "$4" || return
{%- endif %}
{#- This lists the objects of the kinds that the API knows so far. Namespaces and CRDs go first. #}
  client create --dry-run{% if not cluster.classic %}=client{% endif %} --validate=false -o json -f "$WORK/manifest" && : >said
  mv out objects
  mv said unlisted
  jq 'select(.kind == "Namespace" or .kind == "CustomResourceDefinition")' objects >early
  [ ! -s early ] || "$put" "$WORK/early"
  [ "$3" = - ] || client get namespace "$3" || client create namespace "$3" || return 1
  "$put" "$WORK/$whole" || return 1
{%- if machine.addons.once %}
  [ "$2" != once ] || { cp unlisted said && [ ! -s said ] && remember "$mark"; }
{%- endif %}
}
{%- endif %}
{%- if machine.addons.drops_proxy %}

{# The binding shows that the DaemonSet is kubekiln's, so it goes last. -#}
drop_proxy() {
  local binding=(clusterrolebinding kubekiln:kube-proxy --ignore-not-found)
  [ -z "$is_boot" ] || return 0
  client get "${binding[@]}" -o name || return 1
  [ -s out ] || return 0
  client delete daemonset,serviceaccount kube-proxy --namespace=kube-system --ignore-not-found && cat out &&
    client delete "${binding[@]}"
}
{%- endif %}

{# Returns 99 if trying again cannot help. -#}
step() {
  case $1 in
{%- if machine.addons.lists_objects %}
    add-file | add-kustomize | add-url) add "$@" ;;
{%- endif %}
{%- if machine.addons.drops_proxy %}
    drop-proxy) drop_proxy ;;
{%- endif %}
    *) plain "$@" ;;
  esac
}

{# The cluster lists the digests of the add-ons that it has had, the latest last. -#}
{#- In a Secret, since they cover secret files. `restore` looks for the ConfigMap. #}
take_turn() {
  local history
  client get secret kubekiln-addons --namespace=kube-system -o 'jsonpath={.metadata.annotations.digests}' || grep -q 'not found' said || return
  history=$(cat out)
  [ "${history##* }" != "$digest" ] || return 0
  if [[ -n $is_boot && $history == *"$digest"* ]]; then
    echo "the cluster has had these add-ons, and has newer ones now; run 'kubekiln apply'"
    exit
  fi
  cat >manifest <<END
apiVersion: v1
kind: Secret
metadata: {name: kubekiln-addons, namespace: kube-system, annotations: {digests: "$(tail -c 1700 <<<"$history") $digest"}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kubekiln, namespace: kube-system}
data: {cluster: "$(grep ^cluster_name= /etc/kubekiln/provisioned);"}
END
  apply "$WORK/manifest" >/dev/null
}

is_boot=yes
[[ ! -e $RUN/addons.done && ! -e $RUN/addons.error ]] || is_boot=
digest=$(find /etc/kubekiln/addons.plan /etc/kubernetes/addons -type f -exec sha256sum {} + | sort | sha256sum | cut -c-16)
echo "$digest" >/var/lib/kubekiln/addons.digest
echo "waiting for the API at ${API_SERVER}"
until client get --raw /healthz && take_turn; do
  has_time 0.5 || fail "the client cannot reach the API at ${API_SERVER}: $(cat said)"
done

cp /etc/kubekiln/addons.plan pending
touch told hopeless
while [ -s pending ]; do
  : >again
  : >errors
  while read -r kind how name file; do
    step "$kind" "$how" "$name" "$file" && continue
    [ $? != 99 ] || { echo "$file: $(errors)" | tee -a hopeless >&2 && continue; }
    echo "$kind $how $name $file" >>again
    echo "$file: $(errors)" >>errors
  done <pending
  mv again pending
  [ -s pending ] || break
  has_time 2 || break
{#- Each error once, however often it comes back. #}
  grep -vxFf told errors | tee fresh | sed 's/^/will try again: /' >&2 || true
  cat fresh >>told
done
[[ ! -s pending && ! -s hopeless ]] || fail "cannot apply $(cat hopeless errors)"
