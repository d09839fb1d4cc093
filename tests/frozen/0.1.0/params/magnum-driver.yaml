# A Magnum driver for Container Linux. Magnum gives each cluster its counts, flavors and credentials.
cluster_name: coreos
format: magnum
kube_version: v1.9.6_coreos.0
