{% extends "common/pod.yaml" %}
{% block container %}
    image: {{ machine.images.scheduler.name | yaml }}
    command:
{%- for word in [...machine.commands.scheduler, ...machine.flags.scheduler] %}
    - {{ word | pod_arg }}
{%- endfor %}
    resources: {requests: {cpu: 100m}}
    livenessProbe:
      httpGet: {host: 127.0.0.1, path: /healthz, {% if cluster.classic %}port: 10251{% else %}port: 10259, scheme: HTTPS{% endif %}}
      initialDelaySeconds: {{ params.system_pods_initial_delay }}
      timeoutSeconds: {{ params.system_pods_timeout }}
      failureThreshold: 12
{%- endblock %}
