{#- The first container gets the mounts of common/pod.yaml. Only the driver, which comes last, sees cloud.conf. -#}
{% extends "common/pod.yaml" %}
{% block container %}
    image: {{ machine.images.csi_provisioner.name | yaml }}
    args: [{% for flag in machine.flags.cinder %}{{ flag | pod_arg }}, {% endfor %}--default-fstype=ext4, --feature-gates=Topology=true, --extra-create-metadata]
{%- endblock %}
{% block mounts %}{{ super() }}
    - {name: socket, mountPath: /csi}
{%- for sidecar in [
  {"name": "attacher", "image": machine.images.csi_attacher.name, "flag": "--default-fstype=ext4"},
  {"name": "resizer", "image": machine.images.csi_resizer.name, "flag": "--handle-volume-inuse-error=false"},
] %}
  - name: {{ sidecar.name }}
    image: {{ sidecar.image | yaml }}
    args: [{% for flag in machine.flags.cinder %}{{ flag | pod_arg }}, {% endfor %}{{ sidecar.flag }}]
    volumeMounts:{{ super() }}
    - {name: socket, mountPath: /csi}
{%- endfor %}
  - name: driver
    image: {{ machine.images.cinder_controller.name | yaml }}
    command:
    - /bin/cinder-csi-plugin
    - --endpoint=unix://csi/csi.sock
    - --provide-node-service=false
    - --cloud-config=/run/kubekiln/cloud/cloud.conf
    - {{ ("--cluster=" ~ cluster.cloud_name) | pod_arg }}
    env: [{name: SSL_CERT_FILE, value: /run/kubekiln/cloud/ca.pem}]
    volumeMounts:
    - {name: socket, mountPath: /csi}
    - {name: cloud, mountPath: /run/kubekiln/cloud, readOnly: true}
{%- endblock %}
{% block volumes %}{{ super() }}
  - {name: socket, emptyDir: {}}
  - {name: cloud, hostPath: {path: /run/kubekiln/cloud, type: Directory}}
{%- endblock %}
