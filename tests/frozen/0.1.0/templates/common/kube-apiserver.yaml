{% extends "common/trusting-pod.yaml" %}
{% block container %}
    image: {{ machine.images.apiserver.name | yaml }}
    command:
{%- for word in [...machine.commands.apiserver, ...node.flags.apiserver] %}
    - {{ word | pod_arg }}
{%- endfor %}
    resources: {requests: {cpu: 250m}}
    livenessProbe:
{%- if cluster.classic %}
{#- /healthz takes credentials here, and a probe has none. #}
      tcpSocket: {port: {{ params.kubernetes_port }}}
{%- else %}
{#- Restarting the API server does not bring etcd back. #}
      httpGet: {scheme: HTTPS, host: 127.0.0.1, port: {{ params.kubernetes_port }}, path: "/livez?exclude=etcd"}
{%- endif %}
      initialDelaySeconds: {{ params.system_pods_initial_delay }}
      timeoutSeconds: {{ params.system_pods_timeout }}
      failureThreshold: 12
{%- endblock %}
