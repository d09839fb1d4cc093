{% extends "common/trusting-pod.yaml" %}
{% block container %}
    image: {{ machine.images.controller_manager.name | yaml }}
    command:
{%- for word in [...machine.commands.controller_manager, ...machine.flags.controller_manager] %}
    - {{ word | pod_arg }}
{%- endfor %}
    resources: {requests: {cpu: 100m}}
    livenessProbe:
      httpGet: {host: 127.0.0.1, path: /healthz, {% if cluster.classic %}port: 10252{% else %}port: 10257, scheme: HTTPS{% endif %}}
      initialDelaySeconds: {{ params.system_pods_initial_delay }}
      timeoutSeconds: {{ params.system_pods_timeout }}
      failureThreshold: 12
{%- endblock %}
{% block mounts %}{{ super() }}
{%- if not cluster.classic and not cluster.magnum %}
    - {name: ca-key, mountPath: /etc/kubekiln/pki/ca-key.pem, readOnly: true}
{%- endif %}
{%- endblock %}
{% block volumes %}{{ super() }}
{%- if not cluster.classic and not cluster.magnum %}
  - {name: ca-key, hostPath: {path: /etc/kubekiln/pki/ca-key.pem, type: File}}
{%- endif %}
{%- endblock %}
