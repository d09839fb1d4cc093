{% extends "common/pod.yaml" %}
{% block container %}
    image: {{ machine.images.etcd.name | yaml }}
    command:
    - etcd
{%- for flag in node.flags.etcd %}
    - {{ flag | pod_arg }}
{%- endfor %}
{%- if machine.env.etcd %}
    env:
{%- for name, value in machine.env.etcd %}
    - {name: {{ name | yaml }}, value: {{ value | pod_arg }}}
{%- endfor %}
{%- endif %}
    resources: {requests: {cpu: 100m}}
{%- set probe = machine.probes.etcd %}
{%- if probe.port %}
    livenessProbe:
{%- if probe.path %}
      httpGet: {host: {{ probe.host | yaml_ip }}, port: {{ probe.port }}, path: {{ probe.path | yaml }}}
{%- else %}
      tcpSocket: {host: {{ probe.host | yaml_ip }}, port: {{ probe.port }}}
{%- endif %}
      initialDelaySeconds: {{ params.system_pods_initial_delay }}
      timeoutSeconds: {{ params.system_pods_timeout }}
      failureThreshold: 12
{%- endif %}
{%- endblock %}
{#- It has no use for kubeconfigs, and gets just the mounts that its flags need. #}
{% block mounts %}{% endblock %}
{% block volumes %}{% endblock %}
