#cloud-config
write_files:
- path: "/etc/systemd/system/kubekiln-certificates.service"
  permissions: "0644"
  content: |
    [Unit]
    Description=Make this node's Kubernetes certificates
    Wants=kubekiln-identify.service
    After=kubekiln-identify.service time-sync.target

    [Service]
    Type=oneshot
    RemainAfterExit=true
    ExecStart=/usr/bin/env /opt/kubekiln/bin/certificates
    SyslogIdentifier=certificates
- path: "/etc/systemd/system/kubekiln-renew.service"
  permissions: "0644"
  content: |
    [Unit]
    Description=Renew Kubernetes certificates that are near their end
    After=kubekiln-certificates.service

    [Service]
    Type=oneshot
    ExecStart=/usr/bin/env /opt/kubekiln/bin/certificates
    SyslogIdentifier=certificates
- path: "/etc/systemd/system/kubekiln-renew.timer"
  permissions: "0644"
  content: |
    [Unit]
    Description=Check the Kubernetes certificates daily

    [Timer]
    OnCalendar=daily
    RandomizedDelaySec=6h

    [Install]
    WantedBy=timers.target
