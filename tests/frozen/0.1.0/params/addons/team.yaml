apiVersion: v1
kind: ResourceQuota
metadata: {name: pods, namespace: team}
spec:
  hard: {pods: "50"}
---
apiVersion: v1
kind: Namespace
metadata: {name: team}
