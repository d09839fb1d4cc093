{%- set has_account = cluster.tls and machine.has.rbac -%}
{%- if has_account -%}
apiVersion: v1
kind: ServiceAccount
metadata: {name: coredns, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "kubekiln:coredns"}
rules:
- {apiGroups: [""], resources: [endpoints, services, pods, namespaces], verbs: [list, watch]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "kubekiln:coredns"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "kubekiln:coredns"}
subjects: [{kind: ServiceAccount, name: coredns, namespace: kube-system}]
---
{% endif -%}
apiVersion: v1
kind: ConfigMap
metadata: {name: coredns, namespace: kube-system}
data:
  Corefile: |
    .:{{ params.cluster_dns.port }} {
        errors
{#- A pod that is told to stop goes on answering until the nodes no longer send it queries. #}
        health :8080 {
            lameduck 5s
        }
{%- if not cluster.classic %}
        ready :8181
{%- endif %}
        kubernetes {{ params.cluster_domain }} in-addr.arpa ip6.arpa {
{%- if not cluster.tls %}
            endpoint {{ cluster.api_endpoint }}
{%- endif %}
            pods insecure
            fallthrough in-addr.arpa ip6.arpa
        }
{%- block forward %}
        forward . {% if params.cluster_dns.forward %}{{ params.cluster_dns.forward | join(sep=" ") | line }}{% else %}/etc/resolv.conf{% endif %}
{%- endblock %}
        prometheus :9153
        cache 30
        loop
        reload
        loadbalance
    }
---
apiVersion: {% if machine.has.apps_v1 %}apps/v1{% else %}extensions/v1beta1{% endif %}
kind: Deployment
metadata: {name: coredns, namespace: kube-system, labels: {k8s-app: kube-dns}}
spec:
{%- if cluster.classic %}
{#- With no readiness probe, only this stops a rollout at a pod that crashes. #}
  minReadySeconds: 5
{%- endif %}
  replicas: {{ params.cluster_dns.replicas }}
{%- if not cluster.classic and params.cluster_dns.replicas > 1 %}
{#- On a single node one replica waits, and a rollout that needed both would never end. #}
  strategy: {rollingUpdate: {maxUnavailable: 1}}
{%- endif %}
  selector: {matchLabels: {k8s-app: kube-dns}}
  template:
    metadata: {labels: {k8s-app: kube-dns}}
    spec:
      dnsPolicy: Default
{%- if has_account %}
      serviceAccountName: coredns
{%- endif %}
{%- if machine.has.taints %}
      tolerations: [{key: node-role.kubernetes.io/{% if cluster.classic %}master{% else %}control-plane{% endif %}, operator: Exists, effect: NoSchedule}]
{%- endif %}
{%- if not cluster.classic %}
      priorityClassName: system-cluster-critical
{%- if params.cluster_dns.port < 1024 %}
      securityContext: {sysctls: [{name: net.ipv4.ip_unprivileged_port_start, value: "0"}]}
{%- endif %}
{#- No node gets both replicas, even while it is the only one. The pods of a rollout may join those that they replace. #}
      topologySpreadConstraints:
      - maxSkew: 1
        minDomains: 2
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: DoNotSchedule
        labelSelector: {matchLabels: {k8s-app: kube-dns}}
        matchLabelKeys: [pod-template-hash]
{%- elif machine.has.taints %}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - {weight: 100, podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {k8s-app: kube-dns}}}}
{%- endif %}
      containers:
      - name: coredns
        image: {{ machine.images.coredns.name | yaml }}
        args: [-conf, /etc/coredns/Corefile]
        resources: {requests: {cpu: 50m, memory: 70Mi}, limits: {memory: 170Mi}}
        livenessProbe: {httpGet: {path: /health, port: 8080}, initialDelaySeconds: 60, timeoutSeconds: 5}
{%- if not cluster.classic %}
        readinessProbe: {httpGet: {path: /ready, port: 8181}, periodSeconds: 3}
        securityContext:
          runAsUser: 65532
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
{#- The upstream binary carries this capability, and does not start where it cannot have it. #}
          capabilities: {add: [NET_BIND_SERVICE], drop: [ALL]}
{%- endif %}
        volumeMounts: [{name: config, mountPath: /etc/coredns, readOnly: true}]
      volumes: [{name: config, configMap: {name: coredns}}]
{%- if cluster.classic and params.cluster_dns.replicas > 1 %}
{#- These releases cannot keep the replicas apart without stalling a rollout, so a drain takes one at a time. #}
---
apiVersion: policy/v1beta1
kind: PodDisruptionBudget
metadata: {name: coredns, namespace: kube-system}
spec: {minAvailable: 1, selector: {matchLabels: {k8s-app: kube-dns}}}
{%- endif %}
---
apiVersion: v1
kind: Service
metadata: {name: kube-dns, namespace: kube-system, labels: {k8s-app: kube-dns}}
spec:
  clusterIP: {{ params.dns_service_ip | yaml }}
  selector: {k8s-app: kube-dns}
  ports:
  - {name: dns, protocol: UDP, port: 53, targetPort: {{ params.cluster_dns.port }}}
  - {name: dns-tcp, protocol: TCP, port: 53, targetPort: {{ params.cluster_dns.port }}}
