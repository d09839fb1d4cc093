# What `kubekiln remove` does on the machine that leaves.

identify() {
  fact seen cluster "$(sed -n 's/^cluster_name=//p' "$provisioned" 2>/dev/null)"
  fact seen name "$(node_name || variable NODE_NAME /etc/kubekiln/node.env)"
  fact seen api-address "$(variable API_ADDRESS /etc/kubekiln/cluster.env)"
  ! runs_from_memory || fact runs-from-memory
  fact probed none
}

all_containers() {
  if is_classic; then runtime ps --quiet --filter label=io.kubernetes.pod.name; else runtime tasks list | awk 'NR > 1 && $3 != "STOPPED" {print $1}'; fi 2>/dev/null || true
}

stop_containers() {
  local signal container
  # Containers outlive a stopped containerd, and only it can end them.
  has_runtime || is_classic || timeout 60 systemctl start containerd.service 2>/dev/null || true
  has_runtime || return 0
  for signal in TERM KILL; do
    for container in $(all_containers); do
      if is_classic; then runtime kill --signal $signal "$container"; else runtime tasks kill --signal SIG$signal "$container"; fi >/dev/null 2>&1 &
    done
    wait
    for _ in 1 2 3 4 5; do [ -z "$(all_containers)" ] || sleep 1; done
  done
  [ -z "$(all_containers)" ] || { echo "some containers do not stop" >&2 && exit 1; }
}

# Disks, swap and the system's own settings stay.
stop_units() {
  local unit
  for unit in $(owned | sed -rn 's/^enabled (kubelet\.service|etcd-member\.service|flanneld\.service|kubekiln-(addons\.service|.*\.(timer|socket)))$/\1/p') \
    kubekiln-{join,signal,watch}.service kubekiln-roster.timer; do
    systemctl disable --now "$unit" >/dev/null 2>&1 || systemctl stop "$unit" 2>/dev/null || true
  done
}

# Only the volumes that are in memory. A pod's other volumes may hold somebody's data.
drop_pod_secrets() {
  findmnt --list --noheadings --types tmpfs --output TARGET | grep -E '^/var/lib/kubelet/pods/[^/]+/volumes/kubernetes.io~(secret|projected)/' |
    xargs -r umount --lazy || true
}

# leave [with-data [with-snapshots]]. It can run again after an interruption, since the record of what kubekiln gave goes last.
leave() {
  local certs data wal path vip
  exec 9</etc/kubekiln
  flock --wait 300 9 || { echo "an update is running on this node" >&2 && exit 1; }
  trap '' HUP PIPE
  certs=$(certs_path) data=$(etcd_flag data-dir) wal=$(etcd_flag wal-dir) vip=$(variable API_ADDRESS /etc/kubekiln/cluster.env || true)
  ! applies_cloud_config || for path in "${cloud_config_stops[@]}"; do install -D -m 644 /dev/stdin "$path" <<<"$cloud_config_stop"; done
  systemctl stop kubelet.service 2>/dev/null || true
  stop_containers
  stop_units
  drop_pod_secrets
  # A kube-vip that had to be killed still holds the cluster's address.
  [ ! -e "$pods/kube-vip.yaml" ] || ip -oneline address show to "$vip" | while read -r _ device _ address _; do ip address del "$address" dev "$device"; done || true
  umount "$pods/etcd.yaml" 2>/dev/null || true
  [ -z "$1" ] || rm -rf "${data:-/var/lib/etcd}"/{member,before-restore-*,before-join-*} "${wal:-/nowhere}"/*.wal
  [ -z "$2" ] || rm -f /var/lib/etcd-backups/etcd-*Z-"$(node_name)"-r*.db
  for path in "$certs"/*.request /etc/kubekiln/pki/*.pem "$certs/service-account.pem"; do
    path=${path##*/} && rm -f "$certs/${path%.*}"{.pem,-key.pem,.request}
  done
  rm -rf "$certs/encryption.yaml" /etc/kubekiln/pki /var/lib/kubelet/{pki,kubeconfig} "$state"/{addons,restore,journal,boot-journal,joining}
  # The user data that an installer left has the keys too.
  grep -ls kubekiln /var/lib/{coreos,flatcar}-install/user_data {,/usr/share}/oem/config.ign | xargs -r rm -f || true
  owned | grep -E '^/(etc/(kubernetes|kubekiln|containerd/certs.d|sysconfig/heat-params)|var/lib/kubelet)' | grep -vxF "$provisioned" | xargs -rd '\n' rm -f
  rm -f /etc/kubekiln/*.env "$provisioned"
  sync
}
