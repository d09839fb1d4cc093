{% extends "common/pod.yaml" %}
{% block container %}
    image: {{ machine.images.cloud_controller.name | yaml }}
    command:
    - /bin/openstack-cloud-controller-manager
{%- for flag in machine.flags.cloud %}
    - {{ flag | pod_arg }}
{%- endfor %}
    env: [{name: SSL_CERT_FILE, value: /run/kubekiln/cloud/ca.pem}]
    resources: {requests: {cpu: 50m}}
    livenessProbe:
      httpGet: {host: 127.0.0.1, path: /healthz, port: {{ machine.probes.cloud.port }}, scheme: HTTPS}
      initialDelaySeconds: {{ params.system_pods_initial_delay }}
      timeoutSeconds: {{ params.system_pods_timeout }}
      failureThreshold: 12
{%- endblock %}
{% block mounts %}{{ super() }}
    - {name: cloud, mountPath: /run/kubekiln/cloud, readOnly: true}
{%- endblock %}
{% block volumes %}{{ super() }}
  - {name: cloud, hostPath: {path: /run/kubekiln/cloud, type: Directory}}
{%- endblock %}
