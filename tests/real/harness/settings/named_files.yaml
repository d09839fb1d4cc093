# For each flag, a file that works and changes to it, right and wrong alike. The real program says which is which.
# `gate` is what v1.29 needs for the flag.
- flag: audit-policy-file
  flags: {audit-log-path: "-"}
  base: {apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: None}]}
  cases:
  - {apiVersion: audit.k8s.io/v1beta1}
  - {apiVersion: null}
  - {kind: null}
  - {kind: AuditPolicy}
  - {rules: []}
  - {rules: {level: None}}
  - {rules: [{level: metadata}]}
  - {rules: [{verbs: [get]}]}
  - {rules: [{level: None, verb: [get]}]}
  - {rules: [{level: None, verbs: get}]}
  - {omitStages: [RequestReceived], metadata: {name: a}}
  - {omitStages: [RequestRecieved]}
  - {rules: [{level: None, omitStages: [Response]}]}
  - {rules: [{level: None, nonResourceURLs: ["/healthz*", "*"]}]}
  - {rules: [{level: None, nonResourceURLs: [healthz]}]}
  - {rules: [{level: None, nonResourceURLs: ["/*/a"]}]}
  - {rules: [{level: None, nonResourceURLs: [/a], namespaces: [a]}]}
  - {rules: [{level: None, resources: [{group: "", resources: [pods/log]}, {group: apps}]}]}
  - {rules: [{level: None, resources: [{group: apps/v1}]}]}
  - {rules: [{level: None, resources: [{group: "*"}]}]}
  - {rules: [{level: None, resources: [{resourceNames: [a]}]}]}
  - {rules: [{level: None, resources: [secrets]}]}

- flag: admission-control-config-file
  flags: {enable-admission-plugins: "NodeRestriction,EventRateLimit"}
  files:
    good.yaml: "apiVersion: pod-security.admission.config.k8s.io/v1\nkind: PodSecurityConfiguration\ndefaults: {enforce: baseline}\n"
    bad.yaml: "apiVersion: pod-security.admission.config.k8s.io/v1\nkind: PodSecurityConfiguration\ndefaults: {enforce: base}\n"
  base:
    apiVersion: apiserver.config.k8s.io/v1
    kind: AdmissionConfiguration
    plugins:
    - &limits
      name: EventRateLimit
      configuration: &rate {apiVersion: eventratelimit.admission.k8s.io/v1alpha1, kind: Configuration, limits: [{type: Server, qps: 5, burst: 9}]}
  cases:
  - {apiVersion: apiserver.k8s.io/v1alpha1}
  - {apiVersion: apiserver.config.k8s.io/v1alpha1}
  - {kind: PodSecurityConfiguration}
  - {extra: 1}
  - {plugins: []}
  - {plugins: [{name: EventRateLimit, configuration: {<<: *rate, limits: []}}]}
  - {plugins: [{name: EventRateLimit, configuration: {<<: *rate, limits: [{type: Pod, qps: 5, burst: 9}]}}]}
  - {plugins: [{name: EventRateLimit, configuration: {<<: *rate, limits: [{type: User, qps: 5}]}}]}
  - {plugins: [{name: EventRateLimit, configuration: {<<: *rate, limits: [{type: User, qps: 5, burst: 9, cachesize: 9}]}}]}
  - {plugins: [*limits, {name: PodSecurity, path: good.yaml}]}
  - {plugins: [*limits, {name: PodSecurity, path: bad.yaml}]}
  - {plugins: [*limits, {name: PodSecurity, path: /etc/kubernetes/config/bad.yaml}]}
  - {plugins: [*limits, {name: PodSecurty, path: bad.yaml}]}
  - {plugins: [*limits, {name: PodSecurity, configuration: &security {apiVersion: pod-security.admission.config.k8s.io/v1, kind: PodSecurityConfiguration}}]}
  - {plugins: [*limits, {name: PodSecurity, configuration: {<<: *security, apiVersion: pod-security.admission.config.k8s.io/v1beta1}}]}
  - {plugins: [*limits, {name: PodSecurity, configuration: {defaults: {enforce: baseline}}}]}
  - {plugins: [*limits, {name: PodSecurity, configuration: {<<: *security, defaults: {enforce: restricted, enforce-version: v1.29, warn-version: latest}}}]}
  - {plugins: [*limits, {name: PodSecurity, configuration: {<<: *security, defaults: {warn: Restricted}}}]}
  - {plugins: [*limits, {name: PodSecurity, configuration: {<<: *security, defaults: {audit-version: "1.29"}}}]}
  - {plugins: [*limits, {name: PodSecurity, configuration: {<<: *security, defaults: {audit-version: v1.29.4}}}]}
  - {plugins: [*limits, {name: PodSecurity, configuration: {<<: *security, defaults: {enforceVersion: latest}}}]}
  - {plugins: [*limits, {name: PodSecurity, configuration: {<<: *security, exemptions: {namespaces: [a], usernames: ["a:b"], runtimeClasses: [a.b]}}}]}
  - {plugins: [*limits, {name: PodSecurity, configuration: {<<: *security, exemptions: {namespaces: ["kube-*"]}}}]}
  - {plugins: [*limits, {name: PodSecurity, configuration: {<<: *security, exemptions: {namespaces: [a, a]}}}]}
  - {plugins: [*limits, {name: PodSecurity, configuration: {<<: *security, exemptions: {usernames: [""]}}}]}

- flag: authentication-config
  gate: StructuredAuthenticationConfiguration
  flags: {anonymous-auth: null}
  base:
    apiVersion: apiserver.config.k8s.io/v1alpha1
    kind: AuthenticationConfiguration
    jwt:
    - &jwt
      issuer: &issuer {url: "https://127.0.0.1:1", audiences: [a]}
      claimMappings: &mappings {username: {claim: sub, prefix: ""}}
  cases:
  - {apiVersion: apiserver.config.k8s.io/v1beta1}
  - {apiVersion: apiserver.config.k8s.io/v1}
  - {jwt: []}
  - {jwt: [*jwt, *jwt]}
  - {jwt: [*jwt, {<<: *jwt, issuer: {<<: *issuer, url: "https://127.0.0.1:2"}}]}
  - {jwt: [{<<: *jwt, issuer: {<<: *issuer, url: "http://127.0.0.1:1"}}]}
  - {jwt: [{<<: *jwt, issuer: {<<: *issuer, url: "https://127.0.0.1:1/?a=b"}}]}
  - {jwt: [{<<: *jwt, issuer: {<<: *issuer, discoveryURL: "https://127.0.0.1:1/"}}]}
  - {jwt: [{<<: *jwt, issuer: {<<: *issuer, audiences: []}}]}
  - {jwt: [{<<: *jwt, issuer: {<<: *issuer, audiences: [a, b]}}]}
  - {jwt: [{<<: *jwt, issuer: {<<: *issuer, audiences: [a, b], audienceMatchPolicy: MatchAny}}]}
  - {jwt: [{<<: *jwt, issuer: {<<: *issuer, certificateAuthority: /etc/ca.pem}}]}
  - {jwt: [{<<: *jwt, issuer: {<<: *issuer, clientID: a}}]}
  - {jwt: [{issuer: *issuer}]}
  - {jwt: [{<<: *jwt, claimMappings: {username: {claim: sub}}}]}
  - {jwt: [{<<: *jwt, claimMappings: {username: {expression: claims.sub}}}]}
  - {jwt: [{<<: *jwt, claimMappings: {username: {expression: claims.sub, prefix: a}}}]}
  - {jwt: [{<<: *jwt, claimMappings: {username: {expression: claims.email}}}]}
  - {jwt: [{<<: *jwt, claimMappings: {username: {expression: "claims.sub +"}}}]}
  - {jwt: [{<<: *jwt, claimMappings: {<<: *mappings, groups: {claim: groups}}}]}
  - {jwt: [{<<: *jwt, claimMappings: {<<: *mappings, uid: {claim: a, expression: claims.a}}}]}
  - {jwt: [{<<: *jwt, claimMappings: {<<: *mappings, extra: [{key: example.com/a, valueExpression: claims.a}]}}]}
  - {jwt: [{<<: *jwt, claimMappings: {<<: *mappings, extra: [{key: team, valueExpression: claims.a}]}}]}
  - {jwt: [{<<: *jwt, claimValidationRules: [{claim: hd, requiredValue: a}]}]}
  - {jwt: [{<<: *jwt, claimValidationRules: [{claim: hd, message: a}]}]}
  - {jwt: [{<<: *jwt, claimValidationRules: [{requiredValue: a}]}]}
  - {jwt: [{<<: *jwt, userValidationRules: [{message: a}]}]}
  - {anonymous: {enabled: true, conditions: [{path: /livez}, {path: /readyz}]}}
  - {anonymous: {enabled: false, conditions: [{path: /livez}]}}

- flag: authorization-config
  gate: StructuredAuthorizationConfiguration
  flags: {authorization-mode: null}
  base:
    apiVersion: apiserver.config.k8s.io/v1alpha1
    kind: AuthorizationConfiguration
    authorizers: [&node {type: Node, name: node}, &rbac {type: RBAC, name: rbac}]
  cases:
  - {apiVersion: apiserver.config.k8s.io/v1}
  - {authorizers: []}
  - {authorizers: [*node, {type: rbac, name: rbac}]}
  - {authorizers: [*node, {type: RBAC}]}
  - {authorizers: [*node, {type: RBAC, name: RBAC}]}
  - {authorizers: [*node, {type: RBAC, name: roles}]}
  - {authorizers: [*node, *rbac, *rbac]}
  - {authorizers: [*node, *rbac, {type: Webhook, name: a}]}
  - authorizers:
    - *node
    - *rbac
    - &hook
      type: Webhook
      name: a
      webhook: &webhook
        timeout: 3s
        subjectAccessReviewVersion: v1
        failurePolicy: NoOpinion
        connectionInfo: {type: KubeConfigFile, kubeConfigFile: /etc/kubernetes/config/nowhere.yaml}
  - {authorizers: [*node, {<<: *rbac, webhook: *webhook}]}
  - {authorizers: [*node, *rbac, {<<: *hook, name: rbac}]}
  - {authorizers: [*node, *rbac, {<<: *hook, webhook: {<<: *webhook, timeout: 1m}}]}
  - {authorizers: [*node, *rbac, {<<: *hook, webhook: {<<: *webhook, timeout: null}}]}
  - {authorizers: [*node, *rbac, {<<: *hook, webhook: {<<: *webhook, authorizedTTL: 0s}}]}
  - {authorizers: [*node, *rbac, {<<: *hook, webhook: {<<: *webhook, failurePolicy: Allow}}]}
  - {authorizers: [*node, *rbac, {<<: *hook, webhook: {<<: *webhook, subjectAccessReviewVersion: null}}]}
  - {authorizers: [*node, *rbac, {<<: *hook, webhook: {<<: *webhook, matchConditions: [{expression: "true"}]}}]}
  - {authorizers: [*node, *rbac, {<<: *hook, webhook: {<<: *webhook, connectionInfo: {type: KubeConfigFile, kubeConfigFile: a.yaml}}}]}
  - {authorizers: [*node, *rbac, {<<: *hook, webhook: {<<: *webhook, connectionInfo: {type: KubeConfig}}}]}

- flag: encryption-provider-config
  base:
    apiVersion: apiserver.config.k8s.io/v1
    kind: EncryptionConfiguration
    resources:
    - &secrets
      resources: [secrets]
      providers: [{aescbc: &keys {keys: [{name: a, secret: MDAwMDAwMDAwMDAwMDAwMA==}]}}, {identity: {}}]
  cases:
  - {apiVersion: v1, kind: EncryptionConfig}
  - {resources: []}
  - {resources: [{<<: *secrets, provider: a}]}
  - {resources: [{<<: *secrets, resources: []}]}
  - {resources: [{<<: *secrets, resources: [Secrets]}]}
  - {resources: [{<<: *secrets, resources: ["*"]}]}
  - {resources: [{<<: *secrets, resources: ["*.*"]}]}
  - {resources: [{<<: *secrets, resources: ["*.", "*.apps"]}]}
  - {resources: [{<<: *secrets, resources: ["*.", secrets]}]}
  - {resources: [{<<: *secrets, resources: ["secrets.*"]}]}
  - {resources: [{<<: *secrets, resources: [secrets, secrets]}]}
  - {resources: [{<<: *secrets, resources: [events.events.k8s.io]}]}
  - {resources: [{<<: *secrets, resources: ["*.*"]}, *secrets]}
  - {resources: [*secrets, {<<: *secrets, resources: ["*.*"]}]}
  - {resources: [{<<: *secrets, providers: []}]}
  - {resources: [{<<: *secrets, providers: [{identity: null}]}]}
  - {resources: [{<<: *secrets, providers: [{aescbc: *keys, identity: {}}]}]}
  - {resources: [{<<: *secrets, providers: [{aesgcm: *keys}]}]}
  - {resources: [{<<: *secrets, providers: [{secretbox: *keys}]}]}
  - {resources: [{<<: *secrets, providers: [{aescbc: {keys: []}}]}]}
  - {resources: [{<<: *secrets, providers: [{aescbc: {keys: [{name: a, secret: not base64}]}}]}]}
  - {resources: [{<<: *secrets, providers: [{aescbc: {keys: [{name: a, secret: MDAw}]}}]}]}
  - {resources: [{<<: *secrets, providers: [{aescbc: {keys: [{secret: MDAwMDAwMDAwMDAwMDAwMA==}]}}]}]}
  - {resources: [{<<: *secrets, providers: [{identity: {}}, {kms: &kms {apiVersion: v2, name: a, endpoint: "unix:///run/kms.sock", timeout: 1s}}]}]}
  - {resources: [{<<: *secrets, providers: [{kms: {<<: *kms, apiVersion: null}}]}]}
  - {resources: [{<<: *secrets, providers: [{kms: {<<: *kms, cachesize: 9}}]}]}
  - {resources: [{<<: *secrets, providers: [{kms: {<<: *kms, endpoint: /run/kms.sock}}]}]}
  - {resources: [{<<: *secrets, providers: [{kms: {<<: *kms, name: "a:b"}}]}]}

- flag: config
  base:
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    clientConnection: {kubeconfig: /etc/kubernetes/config/nowhere.yaml}
  cases:
  - {apiVersion: kubescheduler.config.k8s.io/v1beta3}
  - {healthzBindAddress: "0.0.0.0:0"}
  - {parallelism: 0}
  - {percentageOfNodesToScore: 50}
  - {percentageOfNodesToScore: 101}
  - {podInitialBackoffSeconds: 20}
  - {podInitialBackoffSeconds: 20, podMaxBackoffSeconds: 20}
  - {clientConnection: {burst: -1}}
  - {clientConnection: {qps: 0.5}}
  - {leaderElection: {leaseDuration: 5s}}
  - {leaderElection: {leaseDuration: 5s, leaderElect: false}}
  - {leaderElection: {leaseDuration: 30}}
  - {profiles: [{}]}
  - {profiles: [{}, {schedulerName: a}]}
  - {profiles: [{schedulerName: a}, {schedulerName: a}]}
  - {profiles: [{plugins: {score: {disabled: [{name: "*"}], enabled: [{name: ImageLocality, weight: 2}]}}}]}
  - {profiles: [{plugins: {score: {disabled: [{name: NoSuchPlugin}]}}}]}
  - {profiles: [{plugins: {score: {enabled: [{name: NodeResourcesMostAllocated}]}}}]}
  - {profiles: [{plugins: {multiPoint: {enabled: [{name: SelectorSpread}]}}}]}
  - {profiles: [{plugins: {scoring: {}}}]}
  - {profiles: [{pluginConfig: [&fit {name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]}]}
  - {profiles: [{pluginConfig: [*fit, *fit]}]}
  - {profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostRequested}}}]}]}
  - {profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: MostAllocated}}]}]}
  - {profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {strategy: {}}}]}]}
  - {profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated, resources: [{name: cpu, weight: 200}]}}}]}]}
  - {profiles: [{pluginConfig: [{name: InterPodAffinity, args: {hardPodAffinityWeight: 101}}]}]}
  - {profiles: [{pluginConfig: [{name: PodTopologySpread, args: {defaultingType: List, defaultConstraints: [&zone {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway}]}}]}]}
  - {profiles: [{pluginConfig: [{name: PodTopologySpread, args: {defaultConstraints: [*zone]}}]}]}
  - {profiles: [{pluginConfig: [{name: PodTopologySpread, args: {defaultingType: List, defaultConstraints: [{<<: *zone, maxSkew: 0}]}}]}]}
  - {profiles: [{pluginConfig: [{name: Custom, args: {a: b}}]}]}
  - {extenders: [{urlPrefix: "http://127.0.0.1:1", prioritizeVerb: a, weight: 1}]}
  - {extenders: [{urlPrefix: "http://127.0.0.1:1", prioritizeVerb: a}]}
  - {extenders: [{bindVerb: a}, {bindVerb: a}]}
