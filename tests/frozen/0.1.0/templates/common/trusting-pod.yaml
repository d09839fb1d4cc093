{#- A static pod that also gets the host's public CAs. -#}
{% extends "common/pod.yaml" %}
{% block mounts %}{{ super() }}
{%- if cluster.classic %}
    - {name: host-certs, mountPath: /etc/ssl/certs, readOnly: true}
{%- else %}
    - {name: ssl-certs, mountPath: /etc/ssl/certs, readOnly: true}
{%- if params.host_certs_path != "/etc/ssl/certs" %}
    - {name: host-certs, mountPath: {{ params.host_certs_path | yaml }}, readOnly: true}
{%- endif %}
{%- endif %}
{%- endblock %}
{% block volumes %}{{ super() }}
  - {name: host-certs, hostPath: {path: {{ params.host_certs_path | yaml }}}}
{%- if not cluster.classic %}
  - {name: ssl-certs, hostPath: {path: /etc/ssl/certs}}
{%- endif %}
{%- endblock %}
