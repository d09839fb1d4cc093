#cloud-config
write_files:
- path: "/etc/coreos/update.conf"
  permissions: "0644"
  content: |
    REBOOT_STRATEGY=off
