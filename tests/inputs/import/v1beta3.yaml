apiVersion: kubeadm.k8s.io/v1beta3
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: 10.0.0.10, bindPort: 8443}
nodeRegistration: {name: cp-1, taints: []}
skipPhases: [addon/kube-proxy]
---
apiVersion: kubeadm.k8s.io/v1beta3
kind: ClusterConfiguration
kubernetesVersion: v1.29.4
networking: {serviceSubnet: 172.20.0.0/16, dnsDomain: k8s.example}
apiServer:
  extraArgs:
    service-node-port-range: 20000-22767
    profiling: "true"
controllerManager:
  extraArgs: {bind-address: 0.0.0.0, controllers: "*,-ttl"}
scheduler:
  extraArgs: {bind-address: 0.0.0.0}
etcd:
  local: {dataDir: /var/lib/etcd-data}
