# A master and a minion as Magnum's CoreOS driver made them. Magnum signs the certificates, so no bundle is needed.
kube_version: v1.9.6_coreos.0
hyperkube_image_repo: quay.io/coreos/hyperkube
kube_certs_path: /etc/kubernetes/ssl
host_certs_path: /usr/share/ca-certificates
insecure_registry_url: registry.example:5000
api_address: 10.0.0.10

magnum_url: https://magnum.example:9511/v1
auth_url: https://keystone.example:5000/v3
cluster_uuid: 00000000-0000-4000-8000-000000000000
trustee_user_id: example-trustee
# For real ones, write {env: NAME} or {file: PATH}.
trustee_password: example-password
trust_id: example-trust
