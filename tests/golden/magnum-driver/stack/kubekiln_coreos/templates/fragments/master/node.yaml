#cloud-config
write_files:
- path: "/etc/hostname"
  permissions: "0644"
  content: |
    $NODE_NAME
- path: "/etc/systemd/system/kubekiln-identify.service"
  permissions: "0644"
  content: |
    [Unit]
    Description=Find this node's name and addresses
    Wants=network-online.target
    After=network-online.target

    [Service]
    Type=oneshot
    RemainAfterExit=true
    ExecStart=/usr/bin/env /opt/kubekiln/bin/identify
    SyslogIdentifier=identify
