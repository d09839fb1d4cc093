#cloud-config
write_files:
- path: "/etc/systemd/system/kubekiln-addons.service"
  permissions: "0644"
  content: |
    [Unit]
    Description=Apply the cluster's add-ons
    Wants=kubelet.service
    After=kubelet.service

    [Service]
    Type=oneshot
    RemainAfterExit=true
    ExecStart=/usr/bin/env /opt/kubekiln/bin/addons
    SyslogIdentifier=addons

    [Install]
    WantedBy=multi-user.target
