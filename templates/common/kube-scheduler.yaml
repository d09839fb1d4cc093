{% extends "common/pod.yaml" %}
{% block container %}
    image: {{ machine.images.scheduler.name | yaml }}
    command:
{%- for word in [...machine.commands.scheduler, ...machine.flags.scheduler, ...machine.default_flags.scheduler] %}
    - {{ word | pod_arg }}
{%- endfor %}
{%- if machine.env.scheduler %}
    env:
{%- for name, value in machine.env.scheduler %}
    - {name: {{ name | yaml }}, value: {{ value | pod_arg }}}
{%- endfor %}
{%- endif %}
    resources: {requests: {cpu: 100m}}
{%- set probe = machine.probes.scheduler %}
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
