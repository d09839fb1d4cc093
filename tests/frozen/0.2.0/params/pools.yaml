# A pool with nodes, one with none, and a minion outside both.
cluster_name: pools
kube_version: v1.34.3
pools:
  gpu:
    labels: {accelerator: a100}
    taints: ["gpu=true:NoSchedule"]
    files: {/etc/gpu.conf: "persistence = on\n"}
  batch:
    kubelet_config: {maxPods: 200}
nodes:
  master-0: {role: master, ip: 10.0.0.10}
  minion-0: {role: minion, ip: 10.0.0.20}
  gpu-0: {pool: gpu, ip: 10.0.0.30}
  gpu-1: {pool: gpu, ip: 10.0.0.31}
