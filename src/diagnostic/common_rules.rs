//! The rules that several parts of the program report. Any other is declared beside its check.

use super::rules;

rules! {
    /// A flag that the release lacks, a misspelt one, or another program's. Any other unknown flag is a warning.
    pub FLAG = ("flag", Flags, Either);
    /// A value that is not of the flag's type, or is outside its range or choices, as in `event-ttl: 1d`.
    pub FLAG_VALUE = ("flag-value", Flags, Either);
    /// A gate that is unknown, removed, locked to the other value, or without a gate that it requires.
    pub FEATURE_GATE = ("feature-gate", Flags, Either);
    /// A label that a kubelet may not give its own node.
    pub RESERVED_LABEL = ("reserved-label", Flags, Either);
    /// A cloud provider that is no longer built in, or a `cloud_provider` that could not log in or start.
    pub CLOUD_PROVIDER = ("cloud-provider", Flags, Either);
    /// A file would be written where the host is read-only.
    pub READ_ONLY_PATH = ("read-only-path", Components, Either);
    /// A `cluster_dns` on which CoreDNS exits, or kubelets that would use another name server or domain.
    pub CLUSTER_DNS = ("cluster-dns", Components, Either);
    /// Flags that turn off what kubekiln's nodes rely on (NodeRestriction, admission policies, the Node or RBAC
    /// authoriser, bootstrap tokens) or rename a kubelet, and overrides that were exported before minions had tickets.
    pub OWN_ACCESS = ("own-access", Components, Either);
    /// A flag or file overrides one of kubekiln's settings or parameters, such as `oidc` or `pod_security`.
    pub IGNORED_SETTING = ("ignored-setting", Components, Either);
    /// The kubelet and a runtime of containerd use different cgroup drivers.
    pub OWN_RUNTIME = ("own-runtime", Components, Warning);
    /// A misspelt name, a value with a unit, or a value that Kubernetes overrides or cannot work with.
    pub SYSCTL = ("sysctl", Host, Warning);
    /// Text before `#cloud-config`, an unknown Ignition version, or a kind of user data that the system does not read.
    pub HEADER = ("header", UserData, Either);
    /// A key is given twice.
    pub REPEATED_KEY = ("repeated-key", UserData, Either);
    /// Reviews hide a value or a file because it looks like a secret, and it is not declared as one.
    pub GUESSED_SECRET = ("guessed-secret", UserData, Warning);
    /// A line that systemd drops, or a service that cannot start.
    pub UNIT = ("unit", UserData, Either);
    /// User data is larger than Nova's 49,149 bytes, `max_user_data_bytes` or `--max-bytes`.
    pub SIZE = ("size", UserData, Either);
    /// A file that cannot be read, an unknown parameter, or a value of the wrong kind.
    pub INPUT = ("input", Cluster, Error);
    /// A release that does not fit the other releases or a setting.
    pub VERSION = ("version", Cluster, Either);
    /// An add-on that the masters could not build, or that the API would refuse.
    pub ADDON = ("addon", Cluster, Either);
    /// A setting that would break kubeadm's masters while both kinds run.
    pub KUBEADM = ("kubeadm", Cluster, Error);
    /// Nothing reads a setting of `cloud_config`, a node would get no volumes, or no `cluster_name` marks the load
    /// balancers.
    pub CLOUD_SETTING = ("cloud-setting", Cluster, Either);
    /// A parameter that this cluster does not use.
    pub UNUSED_PARAMETER = ("unused-parameter", Cluster, Warning);
    /// A Heat template of yours has bad YAML, names something that does not exist, would have servers replaced, or
    /// would break a Magnum driver's upgrade.
    pub STACK_TEMPLATE = ("stack-template", Heat, Either);
    /// More than Heat's default of 1,000 resources (about 120 servers), more than five name servers, or more pools than
    /// fit in one request.
    pub STACK_QUOTA = ("stack-quota", Heat, Warning);
}
