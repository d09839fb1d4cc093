#cloud-config
write_files:
- path: "/etc/systemd/system/kubekiln-metadata-guard.service"
  permissions: "0644"
  content: |
    [Unit]
    Description=Keep pods from the metadata service, which serves this node's secrets
    Before=kubelet.service

    [Service]
    Type=oneshot
    RemainAfterExit=true
    # PREROUTING sees what pods send, and not what the host itself does.
    ExecStart=/usr/sbin/iptables -w -t raw -I PREROUTING -d 169.254.169.254 -p tcp --dport 80 -j DROP
    ExecStart=-/usr/sbin/ip6tables -w -t raw -I PREROUTING -d fe80::a9fe:a9fe -p tcp --dport 80 -j DROP

    [Install]
    WantedBy=multi-user.target
- path: "/etc/systemd/system/kubekiln-roster.service"
  permissions: "0644"
  content: |
    [Unit]
    Description=Delete the nodes that Heat has deleted

    [Service]
    Type=oneshot
    ExecStart=/usr/bin/env /opt/kubekiln/bin/roster
    SyslogIdentifier=roster
    LogLevelMax=notice
    SyslogLevel=notice
- path: "/etc/systemd/system/kubekiln-roster.timer"
  permissions: "0644"
  content: |
    [Unit]
    Description=Look for nodes that Heat has deleted

    [Timer]
    OnActiveSec=1min
    OnUnitInactiveSec=1min

    [Install]
    WantedBy=timers.target
- path: "/etc/systemd/system/kubekiln-signal.service"
  permissions: "0644"
  content: |
    [Unit]
    Description=Tell Heat whether this node is healthy
    ConditionPathExists=!/var/lib/kubekiln/signalled
    Wants=network-online.target
    After=network-online.target

    [Service]
    ExecStart=/usr/bin/env /opt/kubekiln/bin/signal
    SyslogIdentifier=signal

    [Install]
    WantedBy=multi-user.target
