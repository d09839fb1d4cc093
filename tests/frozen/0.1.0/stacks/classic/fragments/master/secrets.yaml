#cloud-config
write_files:
- path: "/etc/kubekiln/pki/service-account.key"
  permissions: "0600"
  content: |
    $SERVICE_ACCOUNT_KEY
