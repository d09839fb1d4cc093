#cloud-config
write_files:
- path: "/etc/systemd/system/docker.service.d/30-kubekiln-registry.conf"
  permissions: "0644"
  content: |
    [Service]
    Environment="DOCKER_OPTS=--insecure-registry=$INSECURE_REGISTRY_URL"
- path: "/opt/kubekiln/bin/fetch-image"
  permissions: "0755"
  content: |
    #!/bin/bash
    # Puts an image into rkt's store. The system's wrappers cannot be told that a registry is insecure.
    set -euo pipefail
    options=image
    if [ "${1%%/*}" = '$INSECURE_REGISTRY_URL' ]; then
      options+=,tls
      options+=,http
    fi
    exec /usr/bin/rkt fetch --pull-policy=new "--insecure-options=$options" "docker://$1"
