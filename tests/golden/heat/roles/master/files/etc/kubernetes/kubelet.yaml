apiVersion: "kubelet.config.k8s.io/v1beta1"
kind: KubeletConfiguration
authentication:
  anonymous: {enabled: false}
  webhook: {enabled: true}
  x509: {clientCAFile: "/etc/kubernetes/ssl/ca.pem"}
authorization: {mode: Webhook}
readOnlyPort: 0
rotateCertificates: false
cgroupDriver: systemd
containerRuntimeEndpoint: "unix:///run/containerd/containerd.sock"
staticPodPath: "/etc/kubernetes/manifests"
volumePluginDir: "/var/lib/kubelet/volumeplugins"
resolvConf: "/run/systemd/resolve/resolv.conf"
clusterDomain: "cluster.local"
clusterDNS: ["10.254.0.10"]
tlsCertFile: "/etc/kubernetes/ssl/kubelet-serving.pem"
tlsPrivateKeyFile: "/etc/kubernetes/ssl/kubelet-serving-key.pem"
# Root only; no secret
