{% extends "common/trusting-pod.yaml" %}
{% block container %}
    image: {{ machine.images.controller_manager.name | yaml }}
    command:
{%- for word in [...machine.commands.controller_manager, ...machine.flags.controller_manager, ...machine.default_flags.controller_manager] %}
    - {{ word | pod_arg }}
{%- endfor %}
{%- if machine.env.controller_manager %}
    env:
{%- for name, value in machine.env.controller_manager %}
    - {name: {{ name | yaml }}, value: {{ value | pod_arg }}}
{%- endfor %}
{%- endif %}
    resources: {requests: {cpu: 100m}}
{%- set probe = machine.probes.controller_manager %}
{%- if probe.port %}
    livenessProbe:
{%- if probe.path %}
      httpGet: {host: {{ probe.host | yaml_ip }}, path: {{ probe.path }}, port: {{ probe.port }}{% if probe.https %}, scheme: HTTPS{% endif %}}
{%- else %}
      tcpSocket: {host: {{ probe.host | yaml_ip }}, port: {{ probe.port }}}
{%- endif %}
      initialDelaySeconds: {{ params.system_pods_initial_delay }}
      timeoutSeconds: {{ params.system_pods_timeout }}
      failureThreshold: 12
{%- endif %}
{%- endblock %}
