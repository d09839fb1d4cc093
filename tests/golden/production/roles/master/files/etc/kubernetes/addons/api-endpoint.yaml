# Without kube-proxy, the network plugin needs the API's own address before it can provide the API's Service.
apiVersion: v1
kind: ConfigMap
metadata: {name: kubernetes-services-endpoint, namespace: kube-system}
data:
  KUBERNETES_SERVICE_HOST: "10.2.0.5"
  KUBERNETES_SERVICE_PORT: "6443"
