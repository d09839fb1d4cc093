# One master. Each pool has one config, for any number of machines on DHCP.
cluster_name: staging
secrets: staging-secrets.yaml
api_address: 10.1.0.5
reboot_window: Tue 03:00

nodes:
  master-0: {role: master, ip: 10.1.0.10, mac: "52:54:00:01:00:10"}
