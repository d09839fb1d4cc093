apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  anonymous: {enabled: false}
  webhook: {enabled: true}
  x509: {clientCAFile: "{{ params.kube_certs_path }}/ca.pem"}
authorization: {mode: Webhook}
readOnlyPort: 0
rotateCertificates: {{ machine.bootstraps }}
cgroupDriver: systemd
containerRuntimeEndpoint: {% if machine.moved_socket %}{{ ("unix://" ~ machine.moved_socket) | yaml }}{% else %}unix:///run/containerd/containerd.sock{% endif %}
staticPodPath: /etc/kubernetes/manifests
volumePluginDir: /var/lib/kubelet/volumeplugins
resolvConf: /run/systemd/resolve/resolv.conf
clusterDomain: {{ params.cluster_domain | yaml }}
{%- if params.dns_service_ip %}
clusterDNS: [{{ params.dns_service_ip | yaml }}]
{%- endif %}
{%- if machine.swap %}
failSwapOn: false
{%- endif %}
{%- if machine.pods_swap %}
memorySwap: {swapBehavior: LimitedSwap}
{%- if not machine.has.node_swap %}
featureGates: {NodeSwap: true}
{%- endif %}
{%- endif %}
# Root only; no secret
