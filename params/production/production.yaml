# Three masters. It reboots into an update four days after staging has.
cluster_name: production
secrets: production-secrets.yaml
api_address: 10.2.0.5
reboot_window: Sat 03:00
audit: {max_age: 90, max_backups: 30}

nodes:
  master-0: {role: master, ip: 10.2.0.10, mac: "52:54:00:02:00:10"}
  master-1: {role: master, ip: 10.2.0.11, mac: "52:54:00:02:00:11"}
  master-2: {role: master, ip: 10.2.0.12, mac: "52:54:00:02:00:12"}
  storage-0:
    pool: storage
    ip: 10.2.0.30
    mac: "52:54:00:02:00:30"
    networks:
      storage:
        address: 10.3.0.30/24
        routes: [{to: 10.4.0.0/16, via: 10.3.0.1}]
