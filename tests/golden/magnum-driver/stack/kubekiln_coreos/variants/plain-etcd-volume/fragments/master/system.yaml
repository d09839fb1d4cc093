#cloud-config
write_files:
- path: "/etc/systemd/system/kubekiln-disk-var-lib-etcd.service"
  permissions: "0644"
  content: |
    [Unit]
    Description=Prepare the disk for /var/lib/etcd
    DefaultDependencies=no
    RequiresMountsFor=/var /var/lib
    After=local-fs-pre.target systemd-remount-fs.service
    Before=kubelet.service etcd-member.service

    [Service]
    Type=oneshot
    RemainAfterExit=true
    MountFlags=private
    Environment=FOLDER=/var/lib/etcd DEVICE=/dev/disk/by-label/etcd-data FORMAT=ext4 OPTIONS=defaults ETCD=/var/lib/etcd
    Environment="NEEDED_BY=kubelet.service etcd-member.service"
    ExecStart=/usr/bin/env /opt/kubekiln/bin/disk

    [Install]
    WantedBy=local-fs.target
- path: "/etc/systemd/system/var-lib-etcd.mount"
  permissions: "0644"
  content: |
    [Unit]
    Description=The disk for /var/lib/etcd
    Requires=kubekiln-disk-var-lib-etcd.service
    After=kubekiln-disk-var-lib-etcd.service
    Before=kubelet.service etcd-member.service
    # On a node that was running before it got this mount, it waits for the next boot.
    ConditionPathExists=!/run/kubekiln/disks/var/lib/etcd/.postponed

    [Mount]
    What=/dev/disk/by-label/etcd-data
    Where=/var/lib/etcd
    Type=ext4
    Options=defaults

    [Install]
    WantedBy=local-fs.target
    RequiredBy=kubelet.service etcd-member.service
