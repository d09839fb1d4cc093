files:
  "/etc/coreos/update.conf": "0644"
  "/etc/kubekiln/certificates.plan": "0644"
  "/etc/kubekiln/cluster.env": "0644"
  "/etc/kubekiln/owned": "0644"
  "/etc/kubekiln/owned-here": "0644"
  "/etc/kubekiln/provisioned": "0644"
  "/etc/kubekiln/registration.env": "0644"
  "/etc/kubernetes/config/worker-kubeconfig.yaml": "0600"
  "/etc/kubernetes/manifests/kube-proxy.yaml": "0600"
  "/etc/sysconfig/heat-params": "0600 secret"
  "/etc/systemd/system/docker.service.d/10-kubekiln-flannel.conf": "0644"
  "/etc/systemd/system/docker.service.d/30-kubekiln-registry.conf": "0644"
  "/etc/systemd/system/flannel-docker-opts.service.d/10-kubekiln.conf": "0644"
  "/etc/systemd/system/flanneld.service.d/10-kubekiln.conf": "0644"
  "/etc/systemd/system/kubekiln-certificates.service": "0644"
  "/etc/systemd/system/kubekiln-identify.service": "0644"
  "/etc/systemd/system/kubekiln-metadata-guard.service": "0644"
  "/etc/systemd/system/kubekiln-renew.service": "0644"
  "/etc/systemd/system/kubekiln-renew.timer": "0644"
  "/etc/systemd/system/kubelet.service": "0644"
  "/opt/kubekiln/bin/certificates": "0755"
  "/opt/kubekiln/bin/fetch-image": "0755"
  "/opt/kubekiln/bin/identify": "0755"
  "/opt/kubekiln/lib.sh": "0644"
  "/opt/kubekiln/signer.sh": "0644"
system:
  units:
    "flanneld.service": enabled
    "kubekiln-metadata-guard.service": enabled
    "kubekiln-renew.timer": enabled
    "kubelet.service": enabled
