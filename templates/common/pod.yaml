{#- What the static pods have in common. Each of them extends this. -#}
apiVersion: v1
kind: Pod
metadata:
  name: {{ item }}
  namespace: kube-system
  labels: {component: {{ item | yaml }}}
spec:
  hostNetwork: true
{%- if not cluster.classic %}
  priority: 2000001000
  priorityClassName: system-node-critical
{%- endif %}
{%- block spec %}{% endblock %}
  containers:
  - name: {{ item }}
{%- block container %}{% endblock %}
    volumeMounts:
{%- block mounts %}
    - {name: config, mountPath: /etc/kubernetes/config, readOnly: true}
{%- if cluster.tls %}
    - {name: certs, mountPath: {{ params.kube_certs_path | yaml }}, readOnly: true}
{%- endif %}
{%- endblock %}
  volumes:
{%- block volumes %}
  - {name: config, hostPath: {path: /etc/kubernetes/config}}
{%- if cluster.tls %}
  - {name: certs, hostPath: {path: {{ params.kube_certs_path | yaml }}}}
{%- endif %}
{%- endblock %}
# Root only; no secret
