"""What kubekiln rendered this driver with."""
# ruff: noqa: E501

DISTRO = "flatcar"
# The pod network is among the driver's add-ons, whatever a cluster template calls it.
BRINGS_NETWORK = True
# How far a node group's Kubernetes may be behind the masters'.
MINORS_BEHIND = 3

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
    "cinder": {
        "fragments/master/kubelet.ign": "variants/cloud-provider/fragments/master/kubelet.ign",
        "fragments/master/late-values.ign": "variants/cinder/fragments/master/late-values.ign",
        "fragments/master/owned.ign": "variants/cinder/fragments/master/owned.ign",
        "fragments/master/owned.with-insecure-registry.ign": "variants/cinder/fragments/master/owned.with-insecure-registry.ign",
        "fragments/master/owned.with-insecure-registry.with-proxy.ign": "variants/cinder/fragments/master/owned.with-insecure-registry.with-proxy.ign",
        "fragments/master/owned.with-proxy.ign": "variants/cinder/fragments/master/owned.with-proxy.ign",
        "fragments/master/packed.ign": "variants/cinder/fragments/master/packed.ign",
        "fragments/minion/constant.ign": "variants/cloud-provider/fragments/minion/constant.ign",
        "fragments/minion/kubelet.ign": "variants/cloud-provider/fragments/minion/kubelet.ign",
        "kubecluster.yaml": "variants/cinder/kubecluster.yaml",
        "kubemaster.yaml": "variants/cinder/kubemaster.yaml",
        "kubeminion.yaml": "variants/cloud-provider/kubeminion.yaml",
        "nodegroup.yaml": "variants/cinder/nodegroup.yaml",
    },
    "cinder-etcd-volume": {
        "fragments/master/kubelet.ign": "variants/cloud-provider/fragments/master/kubelet.ign",
        "fragments/master/late-values.ign": "variants/cinder/fragments/master/late-values.ign",
        "fragments/master/owned.ign": "variants/cinder-etcd-volume/fragments/master/owned.ign",
        "fragments/master/owned.with-insecure-registry.ign": "variants/cinder-etcd-volume/fragments/master/owned.with-insecure-registry.ign",
        "fragments/master/owned.with-insecure-registry.with-proxy.ign": "variants/cinder-etcd-volume/fragments/master/owned.with-insecure-registry.with-proxy.ign",
        "fragments/master/owned.with-proxy.ign": "variants/cinder-etcd-volume/fragments/master/owned.with-proxy.ign",
        "fragments/master/packed.ign": "variants/cinder-etcd-volume/fragments/master/packed.ign",
        "fragments/minion/constant.ign": "variants/cloud-provider/fragments/minion/constant.ign",
        "fragments/minion/kubelet.ign": "variants/cloud-provider/fragments/minion/kubelet.ign",
        "kubecluster.yaml": "variants/cinder-etcd-volume/kubecluster.yaml",
        "kubemaster.yaml": "variants/cinder-etcd-volume/kubemaster.yaml",
        "kubeminion.yaml": "variants/cloud-provider/kubeminion.yaml",
        "nodegroup.yaml": "variants/cinder-etcd-volume/nodegroup.yaml",
    },
    "cloud-provider": {
        "fragments/master/kubelet.ign": "variants/cloud-provider/fragments/master/kubelet.ign",
        "fragments/master/late-values.ign": "variants/cloud-provider/fragments/master/late-values.ign",
        "fragments/master/owned.ign": "variants/cloud-provider/fragments/master/owned.ign",
        "fragments/master/owned.with-insecure-registry.ign": "variants/cloud-provider/fragments/master/owned.with-insecure-registry.ign",
        "fragments/master/owned.with-insecure-registry.with-proxy.ign": "variants/cloud-provider/fragments/master/owned.with-insecure-registry.with-proxy.ign",
        "fragments/master/owned.with-proxy.ign": "variants/cloud-provider/fragments/master/owned.with-proxy.ign",
        "fragments/master/packed.ign": "variants/cloud-provider/fragments/master/packed.ign",
        "fragments/minion/constant.ign": "variants/cloud-provider/fragments/minion/constant.ign",
        "fragments/minion/kubelet.ign": "variants/cloud-provider/fragments/minion/kubelet.ign",
        "kubecluster.yaml": "variants/cloud-provider/kubecluster.yaml",
        "kubemaster.yaml": "variants/cloud-provider/kubemaster.yaml",
        "kubeminion.yaml": "variants/cloud-provider/kubeminion.yaml",
        "nodegroup.yaml": "variants/cloud-provider/nodegroup.yaml",
    },
    "cloud-provider-etcd-volume": {
        "fragments/master/kubelet.ign": "variants/cloud-provider/fragments/master/kubelet.ign",
        "fragments/master/late-values.ign": "variants/cloud-provider/fragments/master/late-values.ign",
        "fragments/master/owned.ign": "variants/cloud-provider-etcd-volume/fragments/master/owned.ign",
        "fragments/master/owned.with-insecure-registry.ign": "variants/cloud-provider-etcd-volume/fragments/master/owned.with-insecure-registry.ign",
        "fragments/master/owned.with-insecure-registry.with-proxy.ign": "variants/cloud-provider-etcd-volume/fragments/master/owned.with-insecure-registry.with-proxy.ign",
        "fragments/master/owned.with-proxy.ign": "variants/cloud-provider-etcd-volume/fragments/master/owned.with-proxy.ign",
        "fragments/master/packed.ign": "variants/cloud-provider-etcd-volume/fragments/master/packed.ign",
        "fragments/minion/constant.ign": "variants/cloud-provider/fragments/minion/constant.ign",
        "fragments/minion/kubelet.ign": "variants/cloud-provider/fragments/minion/kubelet.ign",
        "kubecluster.yaml": "variants/cloud-provider-etcd-volume/kubecluster.yaml",
        "kubemaster.yaml": "variants/cloud-provider-etcd-volume/kubemaster.yaml",
        "kubeminion.yaml": "variants/cloud-provider/kubeminion.yaml",
        "nodegroup.yaml": "variants/cloud-provider-etcd-volume/nodegroup.yaml",
    },
    "plain": {
    },
    "plain-etcd-volume": {
        "fragments/master/owned.ign": "variants/plain-etcd-volume/fragments/master/owned.ign",
        "fragments/master/owned.with-insecure-registry.ign": "variants/plain-etcd-volume/fragments/master/owned.with-insecure-registry.ign",
        "fragments/master/owned.with-insecure-registry.with-proxy.ign": "variants/plain-etcd-volume/fragments/master/owned.with-insecure-registry.with-proxy.ign",
        "fragments/master/owned.with-proxy.ign": "variants/plain-etcd-volume/fragments/master/owned.with-proxy.ign",
        "fragments/master/packed.ign": "variants/plain-etcd-volume/fragments/master/packed.ign",
        "kubecluster.yaml": "variants/plain-etcd-volume/kubecluster.yaml",
        "kubemaster.yaml": "variants/plain-etcd-volume/kubemaster.yaml",
        "nodegroup.yaml": "variants/plain-etcd-volume/nodegroup.yaml",
    },
}

# The kinds that kubekiln could not render, and why.
MISSING_VARIANTS: dict[str, str] = {
}
