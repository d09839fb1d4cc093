# The steps of a plan.

snapshots=/var/lib/etcd-backups

# etcd ends a snapshot with the SHA-256 of the rest.
is_whole() { [[ -s $1 && $(head --bytes=-32 "$1" | sha256sum | cut -c-64) == "$(tail --bytes=32 "$1" | od -An -v -tx1 | tr -d ' \n')" ]]; }

save_etcd() {
  local partial=$snapshots/.before-change saved
  [ -n "$is_live" ] || return 0
  saved=$snapshots/before-change-$(date --utc +%Y%m%dT%H%M%SZ).db
  mkdir -p "$snapshots"
  on_undo rm -f "$partial"
  ask_etcd "$(etcd_gateway)/maintenance/snapshot" --max-time 1800 --data '{}' | jq -r '.result.blob // empty' | base64 --decode >"$partial"
  is_whole "$partial" || fail "etcd gave a damaged snapshot"
  sync "$partial"
  mv "$partial" "$saved"
  printf '%s\n' "$snapshots"/before-change-*.db | head -n -3 | xargs -r rm
  fact snapshot "$saved"
  echo "saved etcd as $saved"
}

note_migration() { touch "$journal/etcd-migrates"; }
starting_etcd() { [ ! -e "$journal/etcd-migrates" ] || { touch "$journal/etcd-migrated"; sync "$journal"; }; }
make_folder() { [ -d "$1/" ] || { make_folder "${1%/*}"; on_undo rmdir --ignore-fail-on-non-empty "$1"; mkdir -m 755 "$1"; }; }

# stage PATH MODE OWNER, from standard input. Afterwards only a rename is left to do.
stage() {
  local staged
  staged=$(beside "$1")
  make_folder "${1%/*}"
  on_undo rm -f "$staged"
  rm -f "$staged"
  cat >"$staged"
  chown "$3" "$staged"
  chmod "$2" "$staged"
  sync "$staged"
  [[ $1 == "$pods"/* ]] || staged_paths+=("$1")
}

stage_file() { stage "$1" "${modes[$1]}" "${owners[$1]}" < <(content "$1"); }

stage_downloads() {
  local mode path
  while read -r mode path; do
    stage "/$path" "$mode" 0:0 <"$fetched/$path"
  done < <(find "$fetched" -mindepth 2 -type f ! -empty -printf '%m %P\n')
}

remove() {
  save "$1"
  rm -f "$1"
  [[ $1 != "$pods"/* || -z $is_live ]] || await_stop "$1"
}

install_files() {
  local path
  for path in "${staged_paths[@]}"; do
    save "$path"
    # Another unit may start a new one.
    [[ ${path%/*} != "$units" || -e $path || $path == *.mount || $path == */kubekiln-disk-* ]] ||
      on_undo reset_unit "${path##*/}" new inactive
    mv -T "$(beside "$path")" "$path"
  done
  [[ " ${staged_paths[*]} ${removed[*]}" != *" /etc/systemd/"* ]] || systemctl daemon-reload
  # What a change that is undone has created must be deleted too.
  ! changes_addons || on_undo remember_objects
}

# set_unit NAME STATE [kept]. A unit that is kept is neither stopped now nor started by an undo.
set_unit() {
  on_undo reset_unit "$1" "$(systemctl is-enabled "$1" 2>/dev/null || true)" "${3:-$(systemctl is-active "$1" || true)}"
  on_undo systemctl daemon-reload
  case $2 in
    enabled) systemctl unmask "$1" && systemctl enable "$1" ;;
    disabled) systemctl unmask "$1" && systemctl disable --now "$1" ;;
    masked) systemctl mask --now "$1" ;;
    unmasked) systemctl unmask "$1" ;;
    retired) systemctl disable "$1" || true; [ -n "$3" ] || systemctl stop "$1" || true ;;
  esac
}

start_again() {
  local now
  now=$(systemctl is-active "$1" 2>/dev/null || true)
  case $1 in
    kubelet.service) kubelet_restarted_at=$(date --utc +%FT%T) ;;&
    etcd-member.service) starting_etcd ;;&
    *@.*) systemctl try-restart "${1/@./@*.}" ;;
    # It has ended by itself if reboots were off.
    locksmithd.service) ! systemctl cat "$1" >/dev/null 2>&1 || systemctl restart "$1" ;;
    # Before its first end it waits for the API, which may need masters that are still to be updated.
    kubekiln-addons.service)
      addons_applied_at=$(date --utc +%FT%T)
      if [[ $now =~ ^(active|failed)$ ]]; then systemctl restart "$1"; else systemctl --no-block restart "$1"; fi
      ;;
    # A unit that has just crashed often would not be allowed to start.
    *) [[ -z ${starts[$1]} && $now == inactive ]] || { systemctl reset-failed "$1" 2>/dev/null || true; systemctl restart "$1"; } ;;
  esac
}

start_unit() { systemctl reset-failed "$1" 2>/dev/null || true; systemctl --no-block start "$1"; }

# Notes what an undo has to restart.
restarting() { printf '%s\n' "$@" >>"$journal/restarted"; sync "$journal/restarted"; }
restart_unit() { restarting "$1"; start_again "$1" || ! was_healthy "$1" || fail "$1 did not restart" "$1"; }

# reset_kubelet CHECKPOINT... The kubelet exits over a checkpoint that its settings do not fit.
reset_kubelet() {
  local path
  restarting kubelet.service
  systemctl stop kubelet.service
  for path; do remove "$path"; done
  on_undo systemctl stop kubelet.service
}

have_stopped() { [ -z "$(running_containers "$@")" ]; }
await_stop() { within 40 have_stopped "$@" || signal_pods KILL "$@"; }

# The kubelet stops a pod whose manifest is gone. It has to see each go, even one that has no container left to stop.
stop_pods() {
  local pod pause=0
  for pod; do
    [[ ! -e $pod || -z $is_live || -n $is_kubelet_down ]] || is_running "$pod" || pause=2
    [[ ! -e $pod || -e $(beside "$pod" next) ]] || mv "$pod" "$(beside "$pod" next)"
  done
  rm -f "$@"
  sleep $pause
  [ -z "$is_kubelet_down" ] || signal_pods TERM "$@"
  [ -z "$is_live" ] || await_stop "$@"
}

# The controller manager has ended, and has not given its lease up. Its successor would wait until that runs out.
release_lease() {
  local lease=/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-controller-manager patch
  have_stopped "$pods/kube-controller-manager.yaml" && patch=$(ask_api "$lease" '' --max-time 3 | jq -ec --arg own "$(uname -n)_" '
    select(.spec.holderIdentity | startswith($own)) | {metadata: {resourceVersion: .metadata.resourceVersion}, spec: {holderIdentity: ""}}') &&
    ask_api "$lease" '' --max-time 3 --request PATCH --header 'Content-Type: application/merge-patch+json' --data "$patch" >/dev/null
}

# replace_pods IS_KUBELET_DOWN MANIFEST... All stop before any starts, so that the API is away only once. A kubelet that has to
# restart stays down meanwhile: a new release of it would replace them again, and one that has never reached the API would not at all.
replace_pods() {
  local pod etcd=$pods/etcd.yaml others=() is_kubelet_down=${is_live:+$1}
  shift
  [ -z "$is_kubelet_down" ] || systemctl stop kubelet.service
  for pod; do [[ $pod == "$etcd" || $pod == "$api_pod" ]] || others+=("$pod"); done
  # Each stops while what it needs still runs. An API server that has lost its etcd does not end until it is killed.
  stop_pods "${others[@]}"
  [ -z "$is_live" ] || ! is_among "$pods/kube-controller-manager.yaml" "$@" || release_lease 2>/dev/null || true
  ! is_among "$api_pod" "$@" || stop_pods "$api_pod"
  ! is_among "$etcd" "$@" || { stop_pods "$etcd"; starting_etcd; }
  for pod; do [ ! -e "$(beside "$pod" next)" ] || mv -T "$(beside "$pod" next)" "$pod"; done
}

restart_pods() {
  local pod with_kubelet=''
  for pod; do
    save "$pod" "$(beside "$pod" next)"
    on_undo discard_next "$pod"
    restarting "$pod"
    [ ! -e "$(beside "$pod")" ] || mv -T "$(beside "$pod")" "$(beside "$pod" next)"
  done
  if is_among kubelet.service "${restarts[@]}" || { is_among "$api_pod" "${vital[@]}" && ! was_healthy "$api_pod"; }; then
    with_kubelet=yes
    restarting kubelet.service
  fi
  replace_pods "$with_kubelet" "$@"
  [ -z "$with_kubelet" ] || is_among kubelet.service "${restarts[@]}" || restart_unit kubelet.service
}
