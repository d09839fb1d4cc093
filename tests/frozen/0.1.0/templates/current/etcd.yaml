{% extends "common/pod.yaml" %}
{% block container %}
    image: {{ machine.images.etcd.name | yaml }}
    command:
    - etcd
{%- for flag in node.flags.etcd %}
    - {{ flag | pod_arg }}
{%- endfor %}
    resources: {requests: {cpu: 100m}}
    livenessProbe:
{#- A serializable read needs no quorum, so a member is not restarted for the others' absence. #}
      httpGet: {host: 127.0.0.1, port: 2381, path: "/health?serializable=true&exclude=NOSPACE"}
      initialDelaySeconds: {{ params.system_pods_initial_delay }}
      timeoutSeconds: {{ params.system_pods_timeout }}
      failureThreshold: 12
{%- endblock %}
{% block mounts %}
    - {name: certs, mountPath: {{ params.kube_certs_path | yaml }}, readOnly: true}
    - {name: data, mountPath: /var/lib/etcd}
{%- endblock %}
{% block volumes %}
  - {name: certs, hostPath: {path: {{ params.kube_certs_path | yaml }}}}
  - {name: data, hostPath: {path: /var/lib/etcd, type: DirectoryOrCreate}}
{%- endblock %}
