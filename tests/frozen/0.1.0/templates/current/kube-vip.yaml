{% extends "common/pod.yaml" %}
{#- kube-vip dials kubernetes:PORT, whatever its kubeconfig says. #}
{% block spec %}
  hostAliases: [{ip: 127.0.0.1, hostnames: [kubernetes]}]
{%- endblock %}
{% block container %}
    image: {{ machine.images.kube_vip.name | yaml }}
    args: [manager]
    env:
    - {name: address, value: {{ params.api_address | yaml }}}
    - {name: port, value: "{{ params.kubernetes_port }}"}
    - {name: vip_subnet, value: "{% if ":" in params.api_address %}128{% else %}32{% endif %}"}
{%- if node.interface %}
    - {name: vip_interface, value: {{ node.interface | yaml }}}
{%- endif %}
    - {name: vip_nodename, value: {{ node.name | yaml }}}
    - {name: vip_arp, value: "true"}
    - {name: cp_enable, value: "true"}
    - {name: cp_namespace, value: kube-system}
    - {name: vip_leaderelection, value: "true"}
{#- Its own defaults of 5, 3 and 1 seconds drop the address during an etcd election. #}
    - {name: vip_leaseduration, value: "15"}
    - {name: vip_renewdeadline, value: "10"}
    - {name: vip_retryperiod, value: "2"}
    securityContext: {capabilities: {add: [NET_ADMIN, NET_RAW], drop: [ALL]}}
{%- endblock %}
{% block mounts %}
    - {name: certs, mountPath: {{ params.kube_certs_path | yaml }}, readOnly: true}
    - {name: kubeconfig, mountPath: /etc/kubernetes/admin.conf, readOnly: true}
{%- endblock %}
{% block volumes %}
  - {name: certs, hostPath: {path: {{ params.kube_certs_path | yaml }}}}
  - {name: kubeconfig, hostPath: {path: /etc/kubernetes/config/admin-kubeconfig.yaml, type: File}}
{%- endblock %}
