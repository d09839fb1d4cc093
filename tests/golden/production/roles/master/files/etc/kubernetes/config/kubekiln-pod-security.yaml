apiVersion: pod-security.admission.config.k8s.io/v1
kind: PodSecurityConfiguration
defaults:
  enforce: baseline
  enforce-version: latest
  warn: restricted
  warn-version: latest
  audit: privileged
  audit-version: latest
exemptions:
  namespaces: [kube-system]
  usernames: []
  runtimeClasses: []
