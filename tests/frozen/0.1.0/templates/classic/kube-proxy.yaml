{% extends "common/trusting-pod.yaml" %}
{% block container %}
    image: {{ machine.images.proxy.name | yaml }}
    command:
{%- for word in [...machine.commands.proxy, ...machine.flags.proxy] %}
    - {{ word | pod_arg }}
{%- endfor %}
    securityContext: {privileged: true}
{%- endblock %}
{% block mounts %}{{ super() }}
    - {name: modules, mountPath: /lib/modules, readOnly: true}
{%- endblock %}
{% block volumes %}{{ super() }}
  - {name: modules, hostPath: {path: /lib/modules}}
{%- endblock %}
