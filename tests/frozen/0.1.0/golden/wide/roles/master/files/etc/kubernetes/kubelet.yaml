apiVersion: "kubelet.config.k8s.io/v1beta1"
kind: KubeletConfiguration
authentication:
  anonymous: {enabled: false}
  webhook: {enabled: true}
  x509: {clientCAFile: "/etc/kubernetes/tls/ca.pem"}
authorization: {mode: Webhook}
readOnlyPort: 0
rotateCertificates: false
cgroupDriver: systemd
containerRuntimeEndpoint: "unix:///run/containerd/containerd.sock"
staticPodPath: "/etc/kubernetes/manifests"
volumePluginDir: "/var/lib/kubelet/volumeplugins"
resolvConf: "/run/systemd/resolve/resolv.conf"
clusterDomain: "wide.local"
clusterDNS: ["10.96.0.53"]
maxPods: 200
systemReserved: {cpu: "500m"}
