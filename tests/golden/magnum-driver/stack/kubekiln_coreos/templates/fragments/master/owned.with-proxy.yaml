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
    /etc/systemd/system/etcd-member.service.d/20-kubekiln-proxy.conf
    /etc/systemd/system/flanneld.service.d/20-kubekiln-proxy.conf
    /etc/sysconfig/heat-params
    /opt/kubekiln/bin/certificates
    /opt/kubekiln/signer.sh
    /etc/kubekiln/certificates.plan
    /etc/systemd/system/kubekiln-certificates.service
    /etc/systemd/system/kubekiln-renew.service
    /etc/systemd/system/kubekiln-renew.timer
    /etc/kubernetes/config/worker-kubeconfig.yaml
    /etc/kubernetes/config/admin-kubeconfig.yaml
    /etc/kubernetes/config/controller-manager-kubeconfig.yaml
    /etc/kubernetes/config/scheduler-kubeconfig.yaml
    /etc/systemd/system/etcd-member.service.d/10-kubekiln.conf
    /opt/kubekiln/bin/etcd-join
    /etc/systemd/system/etcd-member.service.d/20-etcd-join.conf
    /opt/kubekiln/bin/flannel-config
    /etc/systemd/system/flanneld.service.d/10-kubekiln.conf
    /etc/systemd/system/flannel-docker-opts.service.d/10-kubekiln.conf
    /etc/systemd/system/docker.service.d/10-kubekiln-flannel.conf
    /opt/kubekiln/bin/fetch-image
    /etc/systemd/system/kubelet.service
    /etc/kubernetes/manifests/kube-apiserver.yaml
    /etc/kubernetes/config/nodes-policy.jsonl
    /etc/kubernetes/manifests/kube-controller-manager.yaml
    /etc/kubernetes/manifests/kube-scheduler.yaml
    /etc/kubernetes/manifests/kube-proxy.yaml
    /etc/kubernetes/addons/coredns.yaml
    /opt/kubekiln/bin/client
    /opt/kubekiln/bin/addons
    /etc/systemd/system/kubekiln-addons.service
    /etc/kubekiln/pki/service-account.key
    /etc/kubekiln/addons.plan
    enabled etcd-member.service
    enabled flanneld.service
    enabled kubekiln-addons.service
    enabled kubekiln-renew.timer
    enabled kubelet.service
