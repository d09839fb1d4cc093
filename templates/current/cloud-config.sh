#!/bin/bash
# Writes cloud.conf, and the CAs that its readers trust.
# shellcheck source=/dev/null disable=SC2001
. /opt/kubekiln/lib.sh
{#- The cloud's CA is long, so it is read from the file that has it already. #}
{%- if cluster.magnum %}
load /etc/sysconfig/heat-params
{%- elif cluster.in_stack %}
load /etc/kubekiln/signal.env
{%- endif %}
load /etc/kubekiln/cloud.env
umask 077

setting() {
  printf '%s="%s"\n' "$1" "$(sed 's/[\\"]/\\&/g' <<<"$2")"
}

{
  echo '[Global]'
  keystone=${AUTH_URL%/}
  keystone=${keystone%/v2.0}
  setting auth-url "${keystone%/v3}/v3"
{%- if cluster.openstack_trust %}
  setting user-id "${TRUSTEE_USER_ID}"
  setting password "${TRUSTEE_PASSWORD}"
  setting trust-id "${TRUST_ID}"
{%- else %}
  setting application-credential-id "${CREDENTIAL_ID}"
  setting application-credential-secret "${CREDENTIAL_SECRET}"
{%- endif %}
  setting region "${REGION}"
  echo '[LoadBalancer]'
  setting enabled "${HAS_OCTAVIA}"
  [ -z "${OCTAVIA_PROVIDER}" ] || setting lb-provider "${OCTAVIA_PROVIDER}"
  [ "${OCTAVIA_PROVIDER}" != ovn ] || setting lb-method SOURCE_IP_PORT
  setting floating-network-id "${FLOATING_NETWORK_ID}"
{#- Node ports are closed to the load balancers unless the controller opens them. #}
  setting manage-security-groups true
  setting create-monitor true
{%- if params.cloud_config %}
  cat /etc/kubekiln/cloud-settings.conf
{%- endif %}
} >"$WORK/cloud.conf"
cat /etc/ssl/certs/ca-certificates.crt /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem >"$WORK/ca.pem" 2>/dev/null || true
printf '\n%b\n' "${OPENSTACK_CA}" >>"$WORK/ca.pem"
mkdir -p "$RUN/cloud"
mv "$WORK/ca.pem" "$WORK/cloud.conf" "$RUN/cloud"
