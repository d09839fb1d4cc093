apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
- {name: PodSecurity, path: /etc/kubernetes/config/kubekiln-pod-security.yaml}
