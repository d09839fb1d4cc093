# What a node has. `asked_files`, `asked_texts`, `asked_units` and `asked_users` add to what kubekiln owns there.

# All that a plan is made from. The plan runs only while the digest of this stays the same.
observe() {
  local path name leaving files=()
  while IFS= read -r path; do [ ! -f "$path" ] || files+=("$path"); done < <({
    owned | grep ^/ || true
    printf '%s\n' "$provisioned" "${asked_files[@]}" "$pods"/* /etc/kubekiln/etcd-disk-*
  } | LC_ALL=C sort -u)
  paste -d' ' <(sha256sum "${files[@]}" | sed -r 's/^\\?(.{64}).*/file \1/') <(stat --format '%a %u %U %g %G %n' "${files[@]}")
  # A file that is going to be removed may hold a setting too.
  mapfile -t leaving < <(owned | grep ^/ | grep -vxFf <(printf '%s\n' "${asked_files[@]}") |
    xargs -rd '\n' -I{} find {} -size -64k -perm "$asked_mode" 2>/dev/null)
  for path in "${asked_texts[@]/#CERTS/$(certs_path)}" "${leaving[@]}"; do
    [ ! -f "$path" ] || echo "text $(base64 --wrap=0 "$path") $path"
  done
  for name in "${asked_units[@]}"; do echo "unit $name $(systemctl is-enabled "$name" 2>/dev/null || true)"; done
  for name in "${asked_users[@]}" $(owned | sed -n 's/^user //p'); do
    id "$name" >/dev/null 2>&1 || continue
    echo "user $name $(is_own_account "$name" && echo own) $(id -Gn "$name" | tr ' ' ,) $(grep -s . "$(key_file "$name")" | base64 --wrap=0)" \
      "$(getent shadow "$name" | cut -d: -f2 | tr -d '\n' | sha256sum | cut -c-64) $(getent passwd "$name" | cut -d: -f7)"
  done
  [ ! -e "$pending" ] || sed 's/^/pending /' "$pending"
  [ ! -d "$journal" ] || echo interrupted
}

# Whether this master has yet to become a voting member of etcd, by kubekiln's script.
is_joining() { [[ -e $state/joining || -e $run/etcd.waiting ]] || { [ -e /opt/kubekiln/bin/etcd-join ] && ! has_started_kubelet; }; }

# probe [SECONDS], for which it waits for an update that is under way.
probe() {
  local seen
  [ -e "$provisioned" ] || { fact probed none && return; }
  exec 9</etc/kubekiln
  [ -z "$1" ] || flock --shared --wait "$1" 9 || { echo "another update is running on this node" >&2 && exit 1; }
  seen=$(observe)
  echo "#kubekiln ${seen//$'\n'/$'\n'#kubekiln }"
  ! has_started_kubelet || fact live
  [ ! -e "$(certs_path)/ca.pem" ] || fact has-certificates
  [ ! -e "$reboot_needed" ] || fact needs-reboot
  ! applies_cloud_config || fact applies-cloud-config
  ! runs_from_memory || fact runs-from-memory
  ! is_joining || fact joining
  [ ! -e "$state/addons.digest" ] || fact seen addons "$(cat "$state/addons.digest")"
  [ ! -e "$state/earlier-objects" ] || sed 's/^/#kubekiln object /' "$state/earlier-objects"
  systemctl show --property=Id,ActiveState,SubState,Job,Type,Restart,RemainAfterExit,ConditionResult,ExecMainCode \
    --property={ActiveExit,InactiveEnter,ExecMainExit}TimestampMonotonic -- "${watched_units[@]}" 2>/dev/null |
    awk -v RS= '{gsub(/\n/, " "); print "#kubekiln liveness " $0}' || true
  [ ! -e "$outcome" ] || fact "$(cat "$outcome")"
  grep -Els '^(skip_verify = true|server = "http://)' /etc/containerd/certs.d/*/hosts.toml | sed 's/^/#kubekiln insecure /' || true
  fact probed "$(sha256sum <<<"$seen" | cut -c-64)"
}
