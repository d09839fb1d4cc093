#cloud-config
write_files:
- path: "/opt/kubekiln/bin/fetch-image"
  permissions: "0755"
  content: |
    #!/bin/bash
    # Puts an image into rkt's store. The system's wrappers cannot be told that a registry is insecure.
    set -euo pipefail
    options=image
    exec /usr/bin/rkt fetch --pull-policy=new "--insecure-options=$options" "docker://$1"
