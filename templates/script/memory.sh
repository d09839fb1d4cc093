# What has to outlast a change: what `apply` needs later of the files that go, and the change itself.

changes_marks() { [[ " ${written[*]} ${removed[*]} " =~ " /etc/kubekiln/"(registration.env|annotations.json)" " ]]; }
changes_addons() { [[ " ${written[*]} ${removed[*]}" =~ " /etc/"(kubernetes/addons/|kubekiln/addons.plan) ]]; }

# addon_text FORM PATH
addon_text() {
  local digest url
  case $1 in
    add-kustomize) client kustomize "$2" ;;
    add-url)
      read -r digest url <"$2"
      # shellcheck source=/dev/null
      cp "$state/addons/$digest" "$work/download" 2>/dev/null || (set -a && { [ ! -e /etc/kubekiln/proxy.env ] || . /etc/kubekiln/proxy.env; } &&
        curl --fail --silent --show-error --location --globoff --connect-timeout 20 --max-time 120 --output "$work/download" "$url") || return
      [ "$(sha256sum <"$work/download")" = "$digest  -" ] && cat "$work/download" || { echo "wrong sha256 for $url" >&2 && return 1; }
      ;;
    *) cat "$2" ;;
  esac
}

# objects_in PATH always|once NAMESPACE. The client reads the file by itself, so it also lists kinds that the API does not have yet.
objects_in() {
  client annotate --local --overwrite --filename "$1" listed=yes --output json </dev/null | jq -c --arg how "$2" --arg namespace "${3/#-/default}" '
    if .metadata.name then . else .items[]? end | [$how, .apiVersion, .kind, (.metadata.namespace | select(. != "")) // $namespace, .metadata.name]'
}

# addon_objects ROOT: a line for each object of the add-ons below that folder, with none of its data.
addon_objects() {
  local work form how namespace path count=0 status=0
  [ -e "$1/etc/kubekiln/addons.plan" ] && work=$(mktemp -d "$run/objects.XXXXXX") && mkdir "$work/plain" || return 0
  while read -r form how namespace path; do
    case $form in
      file) cp "$1$path" "$work/plain/$((++count)).yaml" ;;
      add-*) addon_text "$form" "$1$path" >"$work/one.yaml" </dev/null && objects_in "$work/one.yaml" "$how" "$namespace" ;;
    esac || status=1
  done <"$1/etc/kubekiln/addons.plan"
  [ $count = 0 ] || objects_in "$work/plain" always - || status=1
  rm -rf "$work" && return $status
}

remember_objects() { { addon_objects '' 2>/dev/null || true; } | sort -u -o "$state/earlier-objects" - <(cat "$state/earlier-objects" 2>/dev/null); }

remember() {
  local path
  ! changes_addons || remember_objects
  if changes_marks && [ ! -d "$state/registered" ]; then
    mkdir "$state/registered" && cp /etc/kubekiln/{registration.env,annotations.json} "$state/registered" 2>/dev/null || true
  fi
  if [ -n "${listed[*]}" ] && applies_cloud_config && ! runs_from_memory; then
    for path in "${cloud_config_stops[@]}"; do stage "$path" 644 0:0 <<<"$cloud_config_stop"; done
  fi
}
