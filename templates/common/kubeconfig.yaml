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
{%- if not cluster.tls %}
  user: {}
{%- elif item == "bootstrap" %}
  user:
    tokenFile: /etc/kubekiln/pki/bootstrap-token
{%- else %}
  user:
    client-certificate: "{{ params.kube_certs_path }}/{{ item }}.pem"
    client-key: "{{ params.kube_certs_path }}/{{ item }}-key.pem"
{%- endif %}
{%- if cluster.tls %}
# Root only; no secret
{%- endif %}
