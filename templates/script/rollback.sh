# Keeps the old files until the node is healthy with the new ones, and puts them back if it is not.

# It outlasts an interrupted run, so a rollback always returns to the state before the first.
undo=/var/lib/kubekiln/undo

is_saved() { [[ -e $undo/files$1 || -L $undo/files$1 ]] || grep -qxF "$1" "$undo/absent"; }

save() {
  ! is_saved "$1" || return 0
  if [[ -e $1 || -L $1 ]]; then
    mkdir -p "$undo/files${1%/*}"
    cp -aT --reflink=auto "$1" "$undo/copy"
    mv -T "$undo/copy" "$undo/files$1"
  else
    echo "$1" >>"$undo/absent"
  fi
}

save_unit() {
  awk '{print $3}' "$undo/units" | grep -qxF "$1" ||
    echo "state:$(systemctl is-enabled "$1" 2>/dev/null || true) state:$(systemctl is-active "$1" || true) $1" >>"$undo/units"
}

remember() {
  local item subjects
  if [ ! -d "$undo" ]; then
    rm -rf "$undo.new"
    mkdir -p "$undo.new/files"
    touch "$undo.new"/{absent,units,restarted}
    mapfile -t subjects < <(vital_subjects && watchable "${actions[@]}")
    unhealthy_subjects "${subjects[@]}" >"$undo.new/unhealthy"
    mv "$undo.new" "$undo"
  fi
  [ "$etcd_migrates" != yes ] || touch "$undo/etcd-migrates"
  for item in "${changed[@]}" "${removed[@]}"; do save "$item"; done
  for item in "${actions[@]}"; do [[ $item != pod:* ]] || save "$(manifest_of "$item")"; done
  # With these, going back needs no download.
  if is_among kubekiln-download.service "${actions[@]}"; then
    for item in {/opt/bin,/var/lib/kubekiln/downloaded}/{kubelet,kubectl}; do [ ! -e "$item" ] || save "$item"; done
  fi
  for item in "${switched[@]}" "${released[@]#* }"; do save_unit "$item"; done
  for item in "${removed[@]}"; do [ "${item%/*}" != "$units" ] || save_unit "${item##*/}"; done
  find "$undo" ! -type l -exec sync {} +
}

was_unhealthy() { grep -qxF "$1" "$undo/unhealthy"; }

# The actions whose outcome can be seen.
watchable() {
  local item
  for item; do
    case $item in
      reboot | *@.*) ;;
      pod:*) [[ -z $is_live || -z ${pod_names[$item]} ]] || echo "$item" ;;
      # These wait for the cluster, which may not be there yet.
      kubekiln-addons.service | kubelet.service) [ -z "$is_live" ] || echo "$item" ;;
      *) echo "$item" ;;
    esac
  done
}

# What was healthy before and what was restarted. With `healthy`, only the first.
subjects_to_await() {
  local subject restarted ailing=()
  mapfile -t restarted < <(grep -vxF kubekiln-addons.service "$undo/restarted" || true)
  [ -n "${restarted[*]}" ] || return 0
  while read -r subject; do
    if ! was_unhealthy "$subject"; then
      echo "$subject"
    elif [ "$1" != healthy ] && is_among "$subject" "${restarted[@]}"; then
      ailing+=("$subject")
    fi
  done < <({ watchable "${restarted[@]}" | grep -v ^pod: || true; vital_subjects; } | awk '!seen[$0]++')
  [ -z "${ailing[*]}" ] || printf '%s\n' "${ailing[@]}"
}

note_etcd_containers() {
  [[ ! -e $undo/etcd-migrates || -e $undo/etcd-containers ]] || containers pod:etcd >"$undo/etcd-containers"
}

has_new_etcd_container() { containers pod:etcd | grep -vxFf "$undo/etcd-containers" >/dev/null; }

# From its first start, a newer minor of etcd may have changed its data so that the older one cannot read it.
has_etcd_migrated() {
  [ -e "$undo/etcd-migrates" ] || return 1
  ! grep -qxF etcd-member.service "$undo/restarted" || return 0
  grep -qxF pod:etcd "$undo/restarted" || return 1
  [ -n "$is_live" ] && runs_kubernetes && ! has_new_etcd_container || return 0
  # Its image may arrive at any moment, so look again when it cannot start any more.
  rm -f "$pods/etcd.yaml"
  sleep 3
  has_new_etcd_container && write "$pods/etcd.yaml"
}

belongs_to_etcd() {
  [[ $1 == "$pods/etcd.yaml" || $1 == "$units"/etcd-member.service.d/* ]] ||
    { [[ $1 != /etc/kubekiln/* && $1 != /opt/kubekiln/* ]] && [[ " ${effects[$1]} " =~ \ (pod:etcd|etcd-member.service)\  ]]; }
}

restore() {
  local temporary=${1%/*}/.${1##*/}.kubekiln
  [[ -z $keeps_etcd ]] || ! belongs_to_etcd "$1" || return 0
  if grep -qxF "$1" "$undo/absent"; then
    rm -f "$1"
  elif ! is_restored "$1"; then
    cp -aT --reflink=auto "$undo/files$1" "$temporary" && { [ -L "$temporary" ] || sync "$temporary"; } && mv -T "$temporary" "$1"
  fi
}

is_restored() {
  [[ -f $1 && ! -L $1 && $(stat --format '%a %u %g' "$1") == $(stat --format '%a %u %g' "$undo/files$1") ]] &&
    [ "$(sha256sum <"$1")" = "$(sha256sum <"$undo/files$1")" ]
}

# Everything but the static pods, which `restore_pods` puts back.
restore_files() {
  local path enabled active unit
  while read -r enabled active unit; do
    [[ $enabled == state:masked ]] || systemctl unmask "$unit"
    if [[ $enabled != state:enabled* && $active == state:active ]]; then
      systemctl disable "$unit"
    elif [[ $enabled != state:enabled* ]]; then
      retire "$unit"
    fi
  done <"$undo/units" >/dev/null 2>&1
  while read -r path; do [[ ${path%/*} != "$units" ]] || retire "${path##*/}"; done <"$undo/absent" >/dev/null 2>&1
  while IFS= read -r path; do [[ $path == "$pods"/* ]] || restore "$path"; done < <(saved_paths)
  systemctl daemon-reload
  while read -r enabled active unit; do
    case $enabled in
      state:masked) systemctl mask --now "$unit" ;;
      state:enabled) systemctl enable "$unit" ;;
    esac
    [ "$active" != state:active ] || is_disk_unit "$unit" || systemctl --no-block start "$unit"
  done <"$undo/units" >/dev/null 2>&1
}

saved_paths() { find "$undo/files" ! -type d -printf '/%P\n' && cat "$undo/absent"; }

restore_pods() {
  local path
  stop_pods "$@"
  while IFS= read -r path; do [[ $path != "$pods"/* ]] || restore "$path"; done < <(saved_paths)
}

# Whether the old files have this unit or pod.
was_there() {
  local path=$units/$1
  [[ $1 != pod:* ]] || path=$(manifest_of "$1")
  ! grep -qxF "$path" "$undo/absent" && ! grep -qE "^state:(disabled|masked|not-found|) state:inactive $1\$" "$undo/units"
}

# It goes on after an error, since each step brings the node closer to working.
roll_back() {
  local item again=() stopped=() subjects=()
  set +e
  ! has_etcd_migrated || keeps_etcd=yes
  while read -r item; do
    [[ -z $keeps_etcd || ($item != pod:etcd && $item != etcd-member.service) ]] || continue
    if [[ $item == pod:* ]]; then stopped+=("$item"); elif was_there "$item"; then again+=("$item"); fi
  done < <(mapfile -t item <"$undo/restarted" && in_order "${item[@]}")
  # The kubelet may have restarted while the API was down, and be stuck.
  if [[ -n $is_live && -n ${stopped[*]} && -n ${pod_names[pod:kube-apiserver]} ]]; then again+=(kubelet.service); fi
  printf '%s\n' reload "${again[@]}" "${stopped[@]}" >"$pending"

  echo "putting the old files back" >&2
  [ -z "$keeps_etcd" ] || echo "etcd keeps its new version and files: it has started, and may have migrated its data" >&2
  restore_files
  for item in $(in_order "${again[@]}" pods); do
    case $item in
      pods) restore_pods "${stopped[@]}" ;;
      kubekiln-addons.service) ;;
      *) restart_unit "$item" ;;
    esac
  done
  while read -r item; do ! was_there "$item" || subjects+=("$item"); done < <(subjects_to_await healthy)
  culprit='' least_containers=1 await_health "${subjects[@]}" || return 1
  ! is_among kubekiln-addons.service "${again[@]}" || restart_unit kubekiln-addons.service ||
    { culprit=kubekiln-addons.service && return 1; }
}

forget() {
  rm -rf "$undo.new"
  mv -T "$undo" "$undo.new"
  rm -f "$pending"
  rm -rf "$undo.new"
}

# give_up SUBJECT WHAT_HAPPENED
give_up() {
  trap - EXIT
  {
    if [ "$1" = node ]; then echo "the node is not Ready"; else echo "$(in_words "$1") $2"; fi
    last_words "$1"
    if [ "$1" = pod:kube-apiserver ] && grep -qxF pod:etcd "$undo/restarted"; then last_words pod:etcd; fi
  } >&2
  if was_unhealthy "$1"; then
    echo "it was not healthy before either, so $node keeps the new files: mend the fault, then run this again" >&2
    exit 1
  fi
  if roll_back; then
    forget
    fact rolled-back
    echo "$node is rolled back, and healthy again" >&2
  else
    last_words "$culprit" >&2
    echo "$node has its old files back, but is still not healthy: mend the fault, then run this again" >&2
  fi
  exit 1
}
