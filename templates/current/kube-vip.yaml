{% extends "common/pod.yaml" %}
{#- kube-vip dials kubernetes:PORT, whatever its kubeconfig says. #}
{% block spec %}
  hostAliases: [{ip: 127.0.0.1, hostnames: [kubernetes]}]
{%- endblock %}
{% block container %}
    image: {{ machine.images.kube_vip.name | yaml }}
{#- It reads a file of settings from v1.0.1 on. #}
{%- set tag = machine.images.kube_vip.tag %}
{%- if node.interface or tag is starting_with(pat="v0.") or tag == "v1.0.0" %}
    args: [manager]
{%- else %}
    args: [manager, --config-file=/run/kubekiln/kube-vip.yaml]
{%- endif %}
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
{%- if not node.interface %}
    - {name: link, mountPath: /run/kubekiln/kube-vip.yaml, readOnly: true}
{%- endif %}
{%- endblock %}
{% block volumes %}
  - {name: certs, hostPath: {path: {{ params.kube_certs_path | yaml }}}}
  - {name: kubeconfig, hostPath: {path: /etc/kubernetes/config/admin-kubeconfig.yaml, type: File}}
{%- if not node.interface %}
  - {name: link, hostPath: {path: /run/kubekiln/kube-vip.yaml, type: File}}
{%- endif %}
{%- endblock %}
