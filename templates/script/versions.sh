# The steps of Kubernetes and etcd that a node can take. src/review/steps.rs tells the review the same.

# For each minor of etcd 3, the least patch from which its upgrade guide lets it go on to the next.
least_etcd_patches=([5]=26 [6]=11)
etcd_migrates=no kubelet_changes_minor=no

file_on_node() { cat "$1" 2>/dev/null || true; }
file_in_config() { ! is_wanted "$1" || is_unknown "$1" || content "$1"; }

# Each of these takes one of the two above, and prints the line that names the version.
kubelet_line() {
  { "$1" /etc/kubekiln/downloads && "$1" "$units/kubelet.service"; } |
    sed -n -E '/^kubelet kubelet-|^Environment=KUBELET_IMAGE_TAG=/p' | sed -n 1p
}
etcd_line() {
  { "$1" "$pods/etcd.yaml" && "$1" "$units/etcd-member.service.d/10-kubekiln.conf"; } |
    sed -n -E '/^[ -]*image:|^Environment=ETCD_IMAGE_TAG=/p' | sed -n 1p
}

kubelet_minor() { sed -n -E 's/^(kubelet kubelet-|Environment=KUBELET_IMAGE_TAG=)v1\.0*([0-9]{1,9})\..*/\2/p' <<<"$1"; }
etcd_minor_and_patch() { sed -n -E 's/^(.*image:.*:|.*TAG=)v?3\.0*([0-9]{1,9})\.0*([0-9]{1,9})([^0-9].*)?$/\2 \3/p' <<<"$1"; }

check_kubernetes_step() {
  local old new
  old=$(kubelet_minor "$(kubelet_line file_on_node)") new=$(kubelet_minor "$(kubelet_line file_in_config)")
  [[ -n $old && -n $new && $old != "$new" ]] || return 0
  kubelet_changes_minor=yes
  ((new > old)) ||
    refuse "Kubernetes v1.$old to v1.$new is a downgrade, which Kubernetes does not support: stay at a release of v1.$old"
  ((new == old + 1)) ||
    refuse "Kubernetes v1.$old to v1.$new skips a minor release: bring every node to v1.$((old + 1)) first"
}

check_etcd_step() {
  local old_line new_line old old_patch new new_patch step least
  old_line=$(etcd_line file_on_node) new_line=$(etcd_line file_in_config)
  [[ -n $old_line && -n $new_line && $old_line != "$new_line" ]] || return 0
  read -r old old_patch <<<"$(etcd_minor_and_patch "$old_line")"
  read -r new new_patch <<<"$(etcd_minor_and_patch "$new_line")"
  [[ -z $old || $old != "$new" ]] || return 0
  # A tag that is no version may be any release.
  etcd_migrates=yes
  [[ -n $old && -n $new ]] || return 0

  step="etcd 3.$old.$old_patch to 3.$new.$new_patch" least=${least_etcd_patches[old]:-0}
  ((new > old)) ||
    refuse "$step is a downgrade, and 3.$new cannot read the data of 3.$old: keep a release of 3.$old in images.etcd"
  ((new == old + 1)) ||
    refuse "$step skips a minor release: bring every master to 3.$((old + 1)) first, with images.etcd"
  ((old_patch >= least)) ||
    refuse "$step is not safe from below 3.$old.$least: bring every master to 3.$old.$least or later first," \
      "by updating it with kube_version as it was, or with images.etcd"
}

check_versions() {
  # Another system takes reprovisioning, which the plan goes on to say.
  [ "$(file_on_node /etc/kubekiln/provisioned | grep -cx os=container-linux)" = \
    "$(file_in_config /etc/kubekiln/provisioned | grep -cx os=container-linux)" ] || return 0
  check_kubernetes_step
  check_etcd_step
}
