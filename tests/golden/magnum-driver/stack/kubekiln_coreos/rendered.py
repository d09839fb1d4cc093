"""What kubekiln rendered this driver with."""
# ruff: noqa: E501

DISTRO = "coreos"
# The pod network is among the driver's add-ons, whatever a cluster template calls it.
BRINGS_NETWORK = False
# How far a node group's Kubernetes may be behind the masters'.
MINORS_BEHIND = 2
MOST_MASTERS = 7

# What a cluster gets unless its labels say otherwise.
VERSION = "v1.9.6_coreos.0"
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

# What each pool sets. The minions that are in no pool have the empty name.
POOLS: dict[str, dict[str, str]] = {
    "": {
    },
}

# The rules for the labels and taints that a kubelet registers with.
LABEL_KEY = "(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
LABEL_VALUE = "(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?"
TAINT = "(?:[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?=(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?:(?:NoSchedule|PreferNoSchedule|NoExecute)"
RESERVED_DOMAINS = [
    "kubernetes.io",
    "k8s.io",
]
ALLOWED_DOMAINS = [
    "node.kubernetes.io",
    "kubelet.kubernetes.io",
]
ALLOWED_KEYS = [
    "kubernetes.io/hostname",
    "kubernetes.io/os",
    "kubernetes.io/arch",
    "topology.kubernetes.io/zone",
    "topology.kubernetes.io/region",
    "beta.kubernetes.io/os",
    "beta.kubernetes.io/arch",
    "beta.kubernetes.io/instance-type",
    "failure-domain.beta.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/region",
]
KEYS_OF_THE_MASTERS = [
    "node.kubernetes.io/pool",
    "node.kubernetes.io/role",
    "kubernetes.io/hostname",
]

# For each hidden parameter, the file that it holds in base64, and whether that is in gzip.
SECRET_FILES: dict[str, tuple[str, bool]] = {
    "master_ca_key_pem": ("ca-key.pem", True),
    "master_ca_pem": ("ca.pem", True),
    "master_etcd_ca_key_pem": ("etcd-ca-key.pem", True),
    "master_etcd_ca_pem": ("etcd-ca.pem", True),
    "master_front_proxy_ca_key_pem": ("front-proxy-ca-key.pem", True),
    "master_front_proxy_ca_pem": ("front-proxy-ca.pem", True),
    "master_service_account_key": ("service-account.key", False),
    "minion_ca_pem": ("ca.pem", True),
    "minion_etcd_ca_pem": ("etcd-ca.pem", True),
    "minion_etcd_client_key_pem": ("etcd-client-key.pem", True),
    "minion_etcd_client_pem": ("etcd-client.pem", True),
    "minion_worker_key_pem": ("worker-key.pem", True),
    "minion_worker_pem": ("worker.pem", True),
}
JOIN_MANIFEST = ""

# In JSON, the resources that Heat may not replace.
RESTRICTIONS = "{\"resources\":{\"network\":{\"restricted_actions\":\"replace\"},\"subnet\":{\"restricted_actions\":\"replace\"},\"router*\":{\"restricted_actions\":\"replace\"},\"api_lb\":{\"restricted_actions\":\"replace\"},\"api_floating_ip\":{\"restricted_actions\":\"replace\"},\"service_account_key\":{\"restricted_actions\":\"replace\"},\"encryption_key\":{\"restricted_actions\":\"replace\"},\"server_group_of_*\":{\"restricted_actions\":\"replace\"},\"master_ports\":{\"restricted_actions\":\"replace\",\"*\":{\"restricted_actions\":\"replace\",\"kube-master\":{\"restricted_actions\":\"replace\"},\"kube-minion\":{\"restricted_actions\":\"replace\"},\"boot_volume\":{\"restricted_actions\":\"replace\"},\"etcd_volume\":{\"restricted_actions\":\"replace\"},\"port\":{\"restricted_actions\":\"replace\"},\"floating_ip\":{\"restricted_actions\":\"replace\"},\"made_from\":{\"restricted_actions\":\"replace\"},\"wait_handle\":{\"restricted_actions\":\"replace\"}}},\"kube_masters\":{\"restricted_actions\":\"replace\",\"*\":{\"restricted_actions\":\"replace\",\"kube-master\":{\"restricted_actions\":\"replace\"},\"kube-minion\":{\"restricted_actions\":\"replace\"},\"boot_volume\":{\"restricted_actions\":\"replace\"},\"etcd_volume\":{\"restricted_actions\":\"replace\"},\"port\":{\"restricted_actions\":\"replace\"},\"floating_ip\":{\"restricted_actions\":\"replace\"},\"made_from\":{\"restricted_actions\":\"replace\"},\"wait_handle\":{\"restricted_actions\":\"replace\"}}},\"kube_minions\":{\"restricted_actions\":\"replace\",\"*\":{\"restricted_actions\":\"replace\",\"kube-master\":{\"restricted_actions\":\"replace\"},\"kube-minion\":{\"restricted_actions\":\"replace\"},\"boot_volume\":{\"restricted_actions\":\"replace\"},\"etcd_volume\":{\"restricted_actions\":\"replace\"},\"port\":{\"restricted_actions\":\"replace\"},\"floating_ip\":{\"restricted_actions\":\"replace\"},\"made_from\":{\"restricted_actions\":\"replace\"},\"wait_handle\":{\"restricted_actions\":\"replace\"}}},\"pool_*\":{\"restricted_actions\":\"replace\",\"*\":{\"restricted_actions\":\"replace\",\"kube-master\":{\"restricted_actions\":\"replace\"},\"kube-minion\":{\"restricted_actions\":\"replace\"},\"boot_volume\":{\"restricted_actions\":\"replace\"},\"etcd_volume\":{\"restricted_actions\":\"replace\"},\"port\":{\"restricted_actions\":\"replace\"},\"floating_ip\":{\"restricted_actions\":\"replace\"},\"made_from\":{\"restricted_actions\":\"replace\"},\"wait_handle\":{\"restricted_actions\":\"replace\"}}}}}"

# For each kind of cluster and minor release, its variant.
MINORS: dict[str, dict[int, str]] = {
    "plain": {
        7: "plain-v1-7",
        8: "plain-v1-8",
        9: "plain",
    },
    "plain-etcd-volume": {
        7: "plain-etcd-volume-v1-7",
        8: "plain-etcd-volume-v1-8",
        9: "plain-etcd-volume",
    },
}

# For each variant, the files that take the place of those in `templates`.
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
    "plain-etcd-volume-v1-7": {
        "fragments/master/kubelet.with-insecure-registry.yaml": "variants/plain-v1-7/fragments/master/kubelet.with-insecure-registry.yaml",
        "fragments/master/kubelet.yaml": "variants/plain-v1-7/fragments/master/kubelet.yaml",
        "fragments/master/packed.yaml": "variants/plain-etcd-volume-v1-7/fragments/master/packed.yaml",
        "fragments/master/system.yaml": "variants/plain-etcd-volume/fragments/master/system.yaml",
        "fragments/minion/kubelet.with-insecure-registry.yaml": "variants/plain-v1-7/fragments/minion/kubelet.with-insecure-registry.yaml",
        "fragments/minion/kubelet.yaml": "variants/plain-v1-7/fragments/minion/kubelet.yaml",
        "fragments/minion/owned.with-insecure-registry.with-proxy.yaml": "variants/plain-v1-7/fragments/minion/owned.with-insecure-registry.with-proxy.yaml",
        "fragments/minion/owned.with-insecure-registry.yaml": "variants/plain-v1-7/fragments/minion/owned.with-insecure-registry.yaml",
        "fragments/minion/owned.with-proxy.yaml": "variants/plain-v1-7/fragments/minion/owned.with-proxy.yaml",
        "fragments/minion/owned.yaml": "variants/plain-v1-7/fragments/minion/owned.yaml",
        "kubecluster.yaml": "variants/plain-etcd-volume-v1-7/kubecluster.yaml",
        "kubemaster.yaml": "variants/plain-etcd-volume/kubemaster.yaml",
        "nodegroup.yaml": "variants/plain-etcd-volume-v1-7/nodegroup.yaml",
    },
    "plain-etcd-volume-v1-8": {
        "fragments/master/packed.yaml": "variants/plain-etcd-volume-v1-8/fragments/master/packed.yaml",
        "fragments/master/system.yaml": "variants/plain-etcd-volume/fragments/master/system.yaml",
        "fragments/minion/owned.with-insecure-registry.with-proxy.yaml": "variants/plain-v1-8/fragments/minion/owned.with-insecure-registry.with-proxy.yaml",
        "fragments/minion/owned.with-insecure-registry.yaml": "variants/plain-v1-8/fragments/minion/owned.with-insecure-registry.yaml",
        "fragments/minion/owned.with-proxy.yaml": "variants/plain-v1-8/fragments/minion/owned.with-proxy.yaml",
        "fragments/minion/owned.yaml": "variants/plain-v1-8/fragments/minion/owned.yaml",
        "kubecluster.yaml": "variants/plain-etcd-volume-v1-8/kubecluster.yaml",
        "kubemaster.yaml": "variants/plain-etcd-volume/kubemaster.yaml",
        "nodegroup.yaml": "variants/plain-etcd-volume-v1-8/nodegroup.yaml",
    },
    "plain-v1-7": {
        "fragments/master/kubelet.with-insecure-registry.yaml": "variants/plain-v1-7/fragments/master/kubelet.with-insecure-registry.yaml",
        "fragments/master/kubelet.yaml": "variants/plain-v1-7/fragments/master/kubelet.yaml",
        "fragments/master/packed.yaml": "variants/plain-v1-7/fragments/master/packed.yaml",
        "fragments/minion/kubelet.with-insecure-registry.yaml": "variants/plain-v1-7/fragments/minion/kubelet.with-insecure-registry.yaml",
        "fragments/minion/kubelet.yaml": "variants/plain-v1-7/fragments/minion/kubelet.yaml",
        "fragments/minion/owned.with-insecure-registry.with-proxy.yaml": "variants/plain-v1-7/fragments/minion/owned.with-insecure-registry.with-proxy.yaml",
        "fragments/minion/owned.with-insecure-registry.yaml": "variants/plain-v1-7/fragments/minion/owned.with-insecure-registry.yaml",
        "fragments/minion/owned.with-proxy.yaml": "variants/plain-v1-7/fragments/minion/owned.with-proxy.yaml",
        "fragments/minion/owned.yaml": "variants/plain-v1-7/fragments/minion/owned.yaml",
        "kubecluster.yaml": "variants/plain-v1-7/kubecluster.yaml",
        "nodegroup.yaml": "variants/plain-v1-7/nodegroup.yaml",
    },
    "plain-v1-8": {
        "fragments/master/packed.yaml": "variants/plain-v1-8/fragments/master/packed.yaml",
        "fragments/minion/owned.with-insecure-registry.with-proxy.yaml": "variants/plain-v1-8/fragments/minion/owned.with-insecure-registry.with-proxy.yaml",
        "fragments/minion/owned.with-insecure-registry.yaml": "variants/plain-v1-8/fragments/minion/owned.with-insecure-registry.yaml",
        "fragments/minion/owned.with-proxy.yaml": "variants/plain-v1-8/fragments/minion/owned.with-proxy.yaml",
        "fragments/minion/owned.yaml": "variants/plain-v1-8/fragments/minion/owned.yaml",
        "kubecluster.yaml": "variants/plain-v1-8/kubecluster.yaml",
        "nodegroup.yaml": "variants/plain-v1-8/nodegroup.yaml",
    },
}

# The kinds that kubekiln could not render, and why.
MISSING_KINDS: dict[str, str] = {
    "cinder": "This driver cannot make a cluster with the cloud provider and Cinder: it needs Flatcar or Fedora CoreOS.",
    "cinder-etcd-volume": "This driver cannot make a cluster with the cloud provider and Cinder, with a volume for etcd: it needs Flatcar or Fedora CoreOS.",
    "cloud-provider": "This driver cannot make a cluster with the cloud provider: it needs Flatcar or Fedora CoreOS.",
    "cloud-provider-etcd-volume": "This driver cannot make a cluster with the cloud provider, with a volume for etcd: it needs Flatcar or Fedora CoreOS.",
}
