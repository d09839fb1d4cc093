# A Magnum driver for Flatcar.
cluster_name: flatcar
format: magnum
kube_version: v1.34.3
