"""What kubekiln rendered this driver with."""
# ruff: noqa: E501

DISTRO = "coreos"
# The pod network is among the driver's add-ons, whatever a cluster template calls it.
BRINGS_NETWORK = False
# How far a node group's Kubernetes may be behind the masters'.
MINORS_BEHIND = 2

# What a cluster gets unless its labels say otherwise.
CLOUD_PROVIDER = False
CINDER_CSI = True
ETCD_VOLUME = False

# The parameters that say where images come from.
IMAGE_SOURCES = [
    "kubernetes_images",
    "coredns_images",
    "openstack_images",
    "csi_images",
    "flannel_images",
    "coreos_images",
]

# For each kind of cluster, the files that take the place of those in `templates`.
VARIANTS: dict[str, dict[str, str]] = {
    "plain": {
    },
    "plain-etcd-volume": {
        "fragments/master/packed.yaml": "variants/plain-etcd-volume/fragments/master/packed.yaml",
        "fragments/master/system.yaml": "variants/plain-etcd-volume/fragments/master/system.yaml",
        "kubecluster.yaml": "variants/plain-etcd-volume/kubecluster.yaml",
        "kubemaster.yaml": "variants/plain-etcd-volume/kubemaster.yaml",
        "nodegroup.yaml": "variants/plain-etcd-volume/nodegroup.yaml",
    },
}

# The kinds that kubekiln could not render, and why.
MISSING_VARIANTS: dict[str, str] = {
    "cinder": "This driver cannot make a cluster with the cloud provider and Cinder: it needs Flatcar or Fedora CoreOS.",
    "cinder-etcd-volume": "This driver cannot make a cluster with the cloud provider and Cinder, with a volume for etcd: it needs Flatcar or Fedora CoreOS.",
    "cloud-provider": "This driver cannot make a cluster with the cloud provider: it needs Flatcar or Fedora CoreOS.",
    "cloud-provider-etcd-volume": "This driver cannot make a cluster with the cloud provider, with a volume for etcd: it needs Flatcar or Fedora CoreOS.",
}
