apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
bootstrapTokens:
- token: canary.0123456789abcdef
localAPIEndpoint:
  advertiseAddress: 10.0.0.10
nodeRegistration:
  name: cp-1
  kubeletExtraArgs:
  - {name: node-labels, value: "tier=control,ssd=yes"}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
clusterName: prod
kubernetesVersion: 1.34.3
controlPlaneEndpoint: api.example:6443
networking:
  podSubnet: 10.244.0.0/16
  dnsDomain: cluster.local
apiServer:
  certSANs: [api.example, kubernetes.default, 203.0.113.5]
  extraArgs:
  - {name: authorization-mode, value: "Node,RBAC"}
  - {name: enable-admission-plugins, value: "NodeRestriction,AlwaysPullImages"}
  - {name: oidc-issuer-url, value: "https://login.example"}
  - {name: oidc-client-id, value: kubernetes}
  - {name: oidc-groups-claim, value: groups}
  - {name: audit-policy-file, value: /policy/audit.yaml}
  - {name: audit-log-path, value: /logs/audit.log}
  - {name: audit-log-maxage, value: "7"}
  - {name: event-ttl, value: 1h0m0s}
  extraVolumes:
  - {name: policy, hostPath: /etc/audit-policy, mountPath: /policy, readOnly: true}
  - {name: logs, hostPath: /var/log/api, mountPath: /logs}
  extraEnvs:
  - {name: GOMEMLIMIT, value: 2GiB}
  - {name: VAULT_TOKEN, value: canary-0123456789abcdef}
controllerManager:
  extraArgs:
  - {name: node-cidr-mask-size, value: "25"}
  - {name: cluster-signing-cert-file, value: /etc/kubernetes/pki/ca.crt}
etcd:
  local:
    dataDir: /var/lib/etcd
    extraArgs:
    - {name: listen-metrics-urls, value: "http://127.0.0.1:2381,http://10.0.0.10:2381"}
    - {name: quota-backend-bytes, value: "4294967296"}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  x509: {clientCAFile: /etc/kubernetes/pki/ca.crt}
cgroupDriver: systemd
clusterDNS: [10.96.0.10]
maxPods: 64
serializeImagePulls: false
syncFrequency: 0s
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: ipvs
ipvs: {strictARP: true, syncPeriod: 0s}
conntrack: {maxPerCore: 0}
