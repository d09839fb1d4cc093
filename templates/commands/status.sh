# How a node is. `kubekiln status` judges it.

seen() { fact seen "$@"; }

# The operator may have no bundle to mask these with.
own_secrets() {
  echo "no line has this"
  grep -ohsE '[A-Za-z0-9+/]{40,}=*' /etc/kubekiln/pki/*key* "$(certs_path)/encryption.yaml"
  sed -rn 's/.*token: *"?[a-z0-9]{6}\.([a-z0-9]{16}).*/\1/p' /etc/kubernetes/config/*.yaml
  jq -r '.auths[].auth' /var/lib/kubelet/config.json | while read -r login; do echo "$login" && base64 --decode <<<"$login" | cut -d: -f2- && echo; done
} 2>/dev/null

# lines KIND SUBJECT, from standard input.
lines() {
  KIND="#kubekiln seen $1 $2 " awk 'NR == FNR {if (length > 3) secrets[$0]; next}
    {for (it in secrets) while (at = index($0, it)) $0 = substr($0, 1, at - 1) "\001" substr($0, at + length(it))
     gsub(/\001/, "<secret>"); if (NF) print ENVIRON["KIND"] substr($0, 1, 400)}' <(own_secrets) -
}

unit_log() { journalctl --boot --unit "$1" --lines 40 --output cat 2>/dev/null | grep -vE "^($1: |Start(ing|ed) |Stop(ping|ped) |Failed to start |Finished )" | tail -n 6 | lines log "$1"; }

of_system() {
  local path
  seen system "$(variable ID /etc/os-release) $(variable VERSION_ID /etc/os-release)"
  seen clock "$(date +%s)"
  [[ ! -e /run/reboot-required && ! -e /run/ostree/staged-deployment &&
    $(timeout 3 update_engine_client -status 2>/dev/null) != *NEED_REBOOT* ]] || seen system-update
  [[ ! -d $journal && ! -e $boot_journal/operator ]] || seen updating
  for path in /var/lib/kubelet /var/lib/containerd /var/lib/etcd; do
    [ ! -d $path ] || seen disk "$(stat --file-system --format '%a %b' $path) $path"
  done
  for path in "$(certs_path)"/*.pem /var/lib/kubelet/pki/*-current.pem; do
    [[ $path == *-key.pem ]] || ! grep -qs 'BEGIN CERT' "$path" || seen certificate "$(sed -n '/BEGIN CERT/,/END CERT/{/-----/!p}; /END CERT/q' "$path" | tr -d '\n') $path"
  done
  for path in /etc/kubekiln/pki/{ca.pem,etcd-ca.pem,front-proxy-ca.pem,service-account.key,encryption.key}; do
    [ ! -e "$path" ] || seen keys "$(grep -c "$([[ $path == */encryption.key ]] && echo . || echo BEGIN)" "$path") ${path##*/}"
  done
}

of_units() {
  local unit path
  for unit in $(systemctl list-units --failed --plain --no-legend | awk '$1 !~ /^(sshd@|run-)/ {print $1}'); do seen failed "$unit" && unit_log "$unit"; done
  for unit in "${watched_units[@]}"; do [ "$(systemctl show --property SubState "$unit")" != SubState=auto-restart ] || unit_log "$unit"; done
  for path in "$run"/*.error "$run"/*.waiting; do [ ! -e "$path" ] || lines step "${path##*/}" <"$path"; done
  ask_api "/api/v1/nodes/$(node_name)" '' --max-time 5 2>&1 >/dev/null | lines reach api || {
    journalctl --boot --unit kubelet.service --lines 200 --output cat | grep -E '^[EF][0-9]{4} ' | tail -n 4 | lines log reach
  }
}

of_master() {
  local pod gateway folder began_at=$(($(date +%s) - 900))
  # Each question to a runtime that is down would wait ten seconds.
  # shellcheck disable=SC2317,SC2329
  has_runtime || runtime() { false; }
  for pod in "$pods"/{etcd,kube-{apiserver,controller-manager,scheduler,vip}}.yaml; do
    [ -e "$pod" ] || continue
    is_running "$pod" || seen down "$(stem "$pod")"
    pod_log "$pod" | tail -n 6 | lines log "$(stem "$pod")"
  done
  if gateway=$(etcd_gateway); then
    seen etcd "$(ask_etcd "$gateway/maintenance/status" --data '{}' | jq -c .)"
    ask_etcd "$gateway/maintenance/alarm" --max-time 3 --data '{}' | jq -r '"#kubekiln seen alarm " + .alarms[]?.alarm'
  fi
  seen quota "$(etcd_flag quota-backend-bytes)"
  ! is_api_ready '' || seen api
  folder=$(variable BACKUP_FOLDER /etc/kubekiln/etcd-backup.env)
  stat --format '#kubekiln seen backup %Y %n' "${folder:-/nowhere}"/etcd-*.db /var/lib/etcd-backups/before-change-*.db "$state/last-backup" | sort -k4 | tail -n 1
}

# What is broken must not end the report.
health() (
  set +e
  declare -A pod_names
  [ -e "$provisioned" ] || exit 0
  of_system
  of_units
  ! grep -qx role=master "$provisioned" || of_master
  exit 0
) 2>/dev/null
