# The steps of Kubernetes and etcd that a node can take.

check_versions() { :; }
