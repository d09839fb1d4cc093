apiVersion: v1
kind: Config
current-context: default
contexts:
- name: default
  context: {cluster: default, user: default}
clusters:
- name: default
  cluster:
    server: {{ machine.api_server | yaml }}
{%- if cluster.tls %}
    certificate-authority: "{{ params.kube_certs_path }}/ca.pem"
{%- endif %}
users:
- name: default
{#- A minion's kubelet gets its first certificate from `node-join`. With this file it can start before that. #}
{%- if not cluster.tls or item == "bootstrap" %}
  user: {}
{%- else %}
  user:
    client-certificate: "{{ params.kube_certs_path }}/{{ item }}.pem"
    client-key: "{{ params.kube_certs_path }}/{{ item }}-key.pem"
{%- endif %}
{%- if cluster.tls %}
# Root only; no secret
{%- endif %}
