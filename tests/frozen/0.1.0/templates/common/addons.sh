#!/bin/bash
# Applies the manifests in /etc/kubekiln/addons.plan, and goes on trying those that fail until a deadline.
# shellcheck source=/dev/null
. /opt/kubekiln/lib.sh
deadline=$((SECONDS + {{ params.addons.timeout }}))
export HOME=$WORK

client() {
  local code=0
  /opt/kubekiln/bin/client --request-timeout=30s "$@" </dev/null >"$WORK/said" 2>&1 || code=$?
  [[ $code != 126 && $code != 127 ]] || fail "cannot run the client: $(cat "$WORK/said")"
  return "$code"
}

# The client's errors on one line, less the objects that it quotes: they may be Secrets.
errors() {
  sed -r '/ (created|configured|unchanged)$/d; /error when (applying patch|retrieving current)/,/for: "/{/for: "/!d}
    s/,? error found in #.*//' "$WORK/said" | tr '\n' ' '
}

has_time() {
  [ "$SECONDS" -lt "$deadline" ] && sleep 2
}

# apply KIND LINES NAME FILE. A namespace or CRD is cut out of its file, so that it can go first.
apply() {
  local file=$4 wait
{#- Clients read -f as a line of CSV. #}
  if [[ $1 != file || $4 == *[,\"]* ]]; then
    file=$WORK/document.yaml
    sed -n "${2#-}p" "$4" >"$file" 2>"$WORK/said" || return 1
  fi
  client apply -f "$file" || return 1
  cat "$WORK/said"
  [ "$1" = crd ] || return 0
  for wait in 1 1 2 3 5 0; do
    client get customresourcedefinition "$3" -o 'jsonpath={.status.conditions[?(@.type=="Established")].status}' &&
      grep -q True "$WORK/said" && return 0
    sleep "$wait"
  done
  echo "the CRD $3 is not established" >>"$WORK/said"
  return 1
}

echo "waiting for the API at ${API_SERVER}"
until client get --raw /healthz; do
  has_time || fail "the client cannot reach the API at ${API_SERVER}: $(cat "$WORK/said")"
done

cp /etc/kubekiln/addons.plan "$WORK/pending"
while [ -s "$WORK/pending" ]; do
  : >"$WORK/again"
  : >"$WORK/errors"
  while read -r kind lines name file; do
    apply "$kind" "$lines" "$name" "$file" && continue
    echo "$kind $lines $name $file" >>"$WORK/again"
    echo "$file: $(errors)" >>"$WORK/errors"
  done <"$WORK/pending"
  mv "$WORK/again" "$WORK/pending"
  [ -s "$WORK/pending" ] || break
  has_time || fail "cannot apply $(cat "$WORK/errors")"
  # Each error once, however often it comes back.
  touch "$WORK/told"
  grep -vxFf "$WORK/told" "$WORK/errors" | tee "$WORK/new" | sed 's/^/will try again: /' >&2 || true
  cat "$WORK/new" >>"$WORK/told"
done
