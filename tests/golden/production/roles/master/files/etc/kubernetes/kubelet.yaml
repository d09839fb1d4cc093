apiVersion: "kubelet.config.k8s.io/v1beta1"
kind: KubeletConfiguration
authentication:
  anonymous: {enabled: false}
  webhook: {enabled: true}
  x509: {clientCAFile: "/etc/kubernetes/ssl/ca.pem"}
authorization: {mode: Webhook}
readOnlyPort: 0
cgroupDriver: systemd
containerRuntimeEndpoint: "unix:///run/containerd/containerd.sock"
staticPodPath: "/etc/kubernetes/manifests"
volumePluginDir: "/var/lib/kubelet/volumeplugins"
resolvConf: "/run/systemd/resolve/resolv.conf"
clusterDomain: "cluster.local"
clusterDNS: ["10.254.0.10"]
tlsCipherSuites:
  - TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256
  - TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384
  - TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256
  - TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384
tlsCertFile: "/etc/kubernetes/ssl/kubelet-serving.pem"
tlsPrivateKeyFile: "/etc/kubernetes/ssl/kubelet-serving-key.pem"
# Root only; no secret
