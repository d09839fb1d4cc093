files:
  "/etc/coreos/update.conf": "0644"
  "/etc/hostname": "0644"
  "/etc/kubekiln/certificates.plan": "0644"
  "/etc/kubekiln/cluster.env": "0644"
  "/etc/kubekiln/node.env": "0644"
  "/etc/kubekiln/owned": "0644"
  "/etc/kubekiln/pki/ca.pem": "0600 secret"
  "/etc/kubekiln/pki/etcd-ca.pem": "0600 secret"
  "/etc/kubekiln/pki/etcd-client-key.pem": "0600 secret"
  "/etc/kubekiln/pki/etcd-client.pem": "0600 secret"
  "/etc/kubekiln/pki/worker-key.pem": "0600 secret"
  "/etc/kubekiln/pki/worker.pem": "0600 secret"
  "/etc/kubekiln/provisioned": "0644"
  "/etc/kubekiln/registration.env": "0644"
  "/etc/kubekiln/signal.env": "0600 secret"
  "/etc/kubernetes/config/worker-kubeconfig.yaml": "0600"
  "/etc/kubernetes/manifests/kube-proxy.yaml": "0600"
  "/etc/systemd/system/docker.service.d/10-kubekiln-flannel.conf": "0644"
  "/etc/systemd/system/flannel-docker-opts.service.d/10-kubekiln.conf": "0644"
  "/etc/systemd/system/flanneld.service.d/10-kubekiln.conf": "0644"
  "/etc/systemd/system/kubekiln-certificates.service": "0644"
  "/etc/systemd/system/kubekiln-identify.service": "0644"
  "/etc/systemd/system/kubekiln-metadata-guard.service": "0644"
  "/etc/systemd/system/kubekiln-signal.service": "0644"
  "/etc/systemd/system/kubelet.service": "0644"
  "/opt/kubekiln/bin/certificates": "0755"
  "/opt/kubekiln/bin/fetch-image": "0755"
  "/opt/kubekiln/bin/identify": "0755"
  "/opt/kubekiln/bin/signal": "0755"
  "/opt/kubekiln/late-defaults": "0644"
  "/opt/kubekiln/lib.sh": "0644"
  "/opt/kubekiln/signer.sh": "0644"
system:
  units:
    "flanneld.service": enabled
    "kubekiln-metadata-guard.service": enabled
    "kubekiln-signal.service": enabled
    "kubelet.service": enabled
