{% extends "common/trusting-pod.yaml" %}
{% block container %}
    image: {{ machine.images.proxy.name | yaml }}
    command:
{%- for word in [...machine.commands.proxy, ...machine.flags.proxy] %}
    - {{ word | pod_arg }}
{%- endfor %}
{%- if machine.env.proxy %}
    env:
{%- for name, value in machine.env.proxy %}
    - {name: {{ name | yaml }}, value: {{ value | pod_arg }}}
{%- endfor %}
{%- endif %}
    securityContext: {privileged: true}
{%- endblock %}
{% block mounts %}{{ super() }}
    - {name: modules, mountPath: /lib/modules, readOnly: true}
{%- endblock %}
{% block volumes %}{{ super() }}
  - {name: modules, hostPath: {path: /lib/modules}}
{%- endblock %}
