#cloud-config
write_files:
- path: "/etc/kubekiln/owned"
  permissions: "0644"
  content: |
    /etc/kubekiln/node.env
    /etc/kubekiln/registration.env
    /etc/kubekiln/cluster.env
    /etc/kubekiln/provisioned
    /opt/kubekiln/lib.sh
    /opt/kubekiln/bin/identify
    /etc/systemd/system/kubekiln-identify.service
    /etc/coreos/update.conf
    /etc/kubekiln/proxy.env
    /etc/systemd/system/docker.service.d/20-kubekiln-proxy.conf
    /etc/systemd/system/kubelet.service.d/20-kubekiln-proxy.conf
    /etc/systemd/system/update-engine.service.d/20-kubekiln-proxy.conf
    /etc/systemd/system/flanneld.service.d/20-kubekiln-proxy.conf
    /etc/sysconfig/heat-params
    /opt/kubekiln/bin/certificates
    /opt/kubekiln/signer.sh
    /etc/kubekiln/certificates.plan
    /etc/systemd/system/kubekiln-certificates.service
    /etc/systemd/system/kubekiln-renew.service
    /etc/systemd/system/kubekiln-renew.timer
    /etc/kubernetes/config/worker-kubeconfig.yaml
    /etc/systemd/system/flanneld.service.d/10-kubekiln.conf
    /etc/systemd/system/flannel-docker-opts.service.d/10-kubekiln.conf
    /etc/systemd/system/docker.service.d/10-kubekiln-flannel.conf
    /opt/kubekiln/bin/fetch-image
    /etc/systemd/system/kubelet.service
    /etc/kubernetes/manifests/kube-proxy.yaml
    enabled flanneld.service
    enabled kubekiln-renew.timer
    enabled kubelet.service
- path: "/opt/kubekiln/late-defaults"
  permissions: "0644"
  content: |
    kube_certs_path /etc/kubernetes/ssl
    host_certs_path /usr/share/ca-certificates
    hyperkube_image_repo quay.io/coreos/hyperkube
    kube_version v1.9.6_coreos.0
