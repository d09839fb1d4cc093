{% extends "common/trusting-pod.yaml" %}
{% block container %}
    image: {{ machine.images.apiserver.name | yaml }}
    command:
{%- for word in [...machine.commands.apiserver, ...node.flags.apiserver, ...machine.default_flags.apiserver] %}
    - {{ word | pod_arg }}
{%- endfor %}
{%- if machine.env.apiserver %}
    env:
{%- for name, value in machine.env.apiserver %}
    - {name: {{ name | yaml }}, value: {{ value | pod_arg }}}
{%- endfor %}
{%- endif %}
    resources: {requests: {cpu: 250m}}
{%- set probe = machine.probes.apiserver %}
{%- if probe.port %}
    livenessProbe:
{%- if probe.path %}
      httpGet: {scheme: HTTPS, host: {{ probe.host | yaml_ip }}, port: {{ probe.port }}, path: {{ probe.path | yaml }}}
{%- else %}
      tcpSocket: { {%- if probe.host %}host: {{ probe.host | yaml_ip }}, {% endif %}port: {{ probe.port }}}
{%- endif %}
      initialDelaySeconds: {{ params.system_pods_initial_delay }}
      timeoutSeconds: {{ params.system_pods_timeout }}
      failureThreshold: 12
{%- endif %}
{%- endblock %}
