#!/bin/bash
# Puts an image into rkt's store. The system's wrappers cannot be told that a registry is insecure.
set -euo pipefail
options=image
{%- if cluster.insecure_registry.host %}
if [ "${1%%/*}" = {{ cluster.insecure_registry.host | sh }} ]; then
{%- if cluster.insecure_registry.https %}
  options+=,tls
{%- endif %}
{%- if cluster.insecure_registry.http %}
  options+=,http
{%- endif %}
fi
{%- endif %}
{#- By default rkt asks the registry every time, and a node could not boot while that is down. #}
exec /usr/bin/rkt fetch --pull-policy=new "--insecure-options=$options" "docker://$1"
