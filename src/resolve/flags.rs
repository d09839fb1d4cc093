//! Each component's flags: kubekiln's for the version, then `extra_args` over them.

use indexmap::IndexMap;

use super::{Images, NodeFlags, Resolver, SharedFlags};
use crate::kubernetes::flags::accepts;
use crate::params::{Flags, Profile};
use crate::text::joined;

const KUBECONFIGS: &str = "/etc/kubernetes/config";

struct Line {
    flags: IndexMap<String, String>,
    certs: String,
}

impl Line {
    fn set(&mut self, name: &str, value: impl ToString) -> &mut Self {
        self.flags.insert(name.to_owned(), value.to_string());
        self
    }

    /// A flag that names a file under `kube_certs_path`.
    fn cert(&mut self, name: &str, file: &str) -> &mut Self {
        self.set(name, format!("{}/{file}.pem", self.certs))
    }

    fn pair(&mut self, certificate_flag: &str, key_flag: &str, name: &str) -> &mut Self {
        self.cert(certificate_flag, name).cert(key_flag, &format!("{name}-key"))
    }

    fn finish(mut self, extra: &Flags) -> Vec<String> {
        for (name, value) in extra {
            let ours = Some(name.replace('_', "-")).filter(|ours| self.flags.contains_key(ours));
            let name = ours.unwrap_or_else(|| name.clone());
            match value {
                Some(value) => drop(self.flags.insert(name, value.clone())),
                None => drop(self.flags.shift_remove(&name)),
            }
        }
        self.flags.iter().map(|(name, value)| format!("--{name}={value}")).collect()
    }
}

impl Resolver<'_> {
    fn line(&self) -> Line {
        Line { flags: IndexMap::new(), certs: self.text("kube_certs_path") }
    }

    pub(super) fn shared_flags(&self, profile: &Profile, images: &Images) -> SharedFlags {
        let extra = &profile.settings.extra_args;
        SharedFlags {
            kubelet: if self.cluster.classic {
                self.classic_kubelet(profile, images)
            } else {
                self.current_kubelet(profile)
            }
            .finish(&extra.kubelet),
            controller_manager: self.controller_manager(profile).finish(&extra.controller_manager),
            scheduler: self.leader("scheduler").finish(&extra.scheduler),
            proxy: self.proxy().finish(&extra.proxy),
            flannel: self.flannel().finish(&Flags::new()),
        }
    }

    pub(super) fn master_flags(&self, profile: &Profile, name: &str, ip: &str) -> NodeFlags {
        let extra = &profile.settings.extra_args;
        NodeFlags {
            apiserver: self.apiserver(profile, ip).finish(&extra.apiserver),
            etcd: self.etcd(name, ip).finish(&extra.etcd),
        }
    }

    fn classic_kubelet(&self, profile: &Profile, images: &Images) -> Line {
        let cluster = &self.params.cluster;
        let version = &profile.settings.kube_version;
        let mut line = self.line();
        line.set("kubeconfig", format!("{KUBECONFIGS}/worker-kubeconfig.yaml"));
        if !version.kubelet_trusts_kubeconfig() {
            line.set("require-kubeconfig", true);
        }
        line.set("pod-manifest-path", "/etc/kubernetes/manifests").set("pod-infra-container-image", &images.pause.name);
        line.set("volume-plugin-dir", "/var/lib/kubelet/volumeplugins").set("read-only-port", 0);
        if accepts("kubelet", "allow-privileged", version.minor) {
            line.set("allow-privileged", cluster.kube_allow_priv);
        }
        if accepts("kubelet", "cadvisor-port", version.minor) {
            line.set("cadvisor-port", 0);
        }
        if self.cluster.tls {
            line.set("anonymous-auth", false).cert("client-ca-file", "ca");
        }
        if let Some(dns) = cluster.dns_service_ip {
            line.set("cluster-dns", dns).set("cluster-domain", &cluster.cluster_domain);
        }
        if !self.cluster.flannel {
            line.set("network-plugin", "cni");
        }
        line
    }

    fn current_kubelet(&self, profile: &Profile) -> Line {
        let mut line = self.line();
        line.set("config", "/etc/kubernetes/kubelet.yaml");
        if self.bootstraps(profile) {
            line.set("bootstrap-kubeconfig", format!("{KUBECONFIGS}/bootstrap-kubeconfig.yaml"))
                .set("kubeconfig", "/var/lib/kubelet/kubeconfig");
        } else {
            line.set("kubeconfig", format!("{KUBECONFIGS}/worker-kubeconfig.yaml"));
        }
        line
    }

    fn apiserver(&self, profile: &Profile, ip: &str) -> Line {
        let cluster = &self.params.cluster;
        let version = &profile.settings.kube_version;
        let mut line = self.line();
        line.set("advertise-address", ip).set("etcd-servers", self.url("127.0.0.1", 2379));
        line.set("service-cluster-ip-range", joined(&cluster.service_cidr, ","))
            .set("allow-privileged", cluster.kube_allow_priv);
        line.set("kubelet-preferred-address-types", "InternalIP,Hostname");
        if !version.counts_api_servers() {
            line.set("apiserver-count", self.late_or("master_count", || self.masters.len().max(1).to_string()));
        }
        self.admission(profile, &mut line);
        if !self.cluster.tls {
            line.set("insecure-bind-address", "0.0.0.0").set("insecure-port", cluster.kubernetes_port);
            if version.can_close_secure_port() {
                line.set("secure-port", 0);
            } else {
                line.set("bind-address", "127.0.0.1")
                    .set("secure-port", if cluster.kubernetes_port == 6444 { 6445 } else { 6444 });
            }
            return line;
        }

        line.set("secure-port", cluster.kubernetes_port)
            .pair("tls-cert-file", "tls-private-key-file", "apiserver")
            .cert("client-ca-file", "ca");
        line.cert("etcd-cafile", "etcd-ca").pair("etcd-certfile", "etcd-keyfile", "etcd-client");
        line.pair("kubelet-client-certificate", "kubelet-client-key", "kubelet-client")
            .cert("service-account-key-file", "service-account");
        if version.has_aggregation() {
            line.pair("proxy-client-cert-file", "proxy-client-key-file", "front-proxy-client");
            line.cert("requestheader-client-ca-file", "front-proxy-ca")
                .set("requestheader-allowed-names", "front-proxy-client");
            line.set("requestheader-username-headers", "X-Remote-User")
                .set("requestheader-group-headers", "X-Remote-Group");
            line.set("requestheader-extra-headers-prefix", "X-Remote-Extra-");
        }
        if !self.cluster.classic {
            line.set("authorization-mode", "Node,RBAC").set("enable-bootstrap-token-auth", !self.cluster.magnum);
            line.set("service-account-issuer", format!("https://kubernetes.default.svc.{}", cluster.cluster_domain));
            line.cert("service-account-signing-key-file", "service-account-key");
            line.set("encryption-provider-config", format!("{}/encryption.yaml", line.certs));
        } else if version.has_stable_rbac() {
            // Minions share one certificate, so the Node authoriser cannot tell them apart. A policy file lets them in.
            line.set("anonymous-auth", false).set("insecure-port", 0).set("authorization-mode", "RBAC,ABAC");
            line.set("authorization-policy-file", format!("{KUBECONFIGS}/nodes-policy.jsonl"));
        } else {
            line.set("anonymous-auth", false).set("insecure-bind-address", "127.0.0.1");
            line.set("insecure-port", if cluster.kubernetes_port == 8080 { 8081 } else { 8080 });
        }
        line
    }

    fn admission(&self, profile: &Profile, line: &mut Line) {
        let given = self.params.cluster.admission_control_list.iter().map(String::as_str);
        let mut plugins: indexmap::IndexSet<&str> = given.collect();
        let has_defaults = profile.settings.kube_version.has_default_admission_plugins();
        if !self.cluster.classic {
            plugins.insert("NodeRestriction");
        } else if plugins.is_empty() && !has_defaults {
            plugins.extend([
                "NamespaceLifecycle",
                "LimitRanger",
                "ServiceAccount",
                "DefaultStorageClass",
                "ResourceQuota",
            ]);
        }
        // With no key there are no tokens, and this plugin would hold back every pod until it got one.
        if !self.cluster.tls {
            plugins.shift_remove("ServiceAccount");
            if has_defaults {
                line.set("disable-admission-plugins", "ServiceAccount");
            }
        }
        if !plugins.is_empty() {
            line.set(if has_defaults { "enable-admission-plugins" } else { "admission-control" }, joined(plugins, ","));
        }
    }

    /// What the controller manager and the scheduler have in common.
    fn leader(&self, name: &str) -> Line {
        let kubeconfig = format!("{KUBECONFIGS}/{name}-kubeconfig.yaml");
        let mut line = self.line();
        line.set("kubeconfig", &kubeconfig).set("leader-elect", true);
        if self.cluster.classic {
            line.set("address", "127.0.0.1");
        } else {
            line.set("bind-address", "127.0.0.1")
                .set("authentication-kubeconfig", &kubeconfig)
                .set("authorization-kubeconfig", &kubeconfig);
        }
        line
    }

    fn controller_manager(&self, profile: &Profile) -> Line {
        let cluster = &self.params.cluster;
        let mut line = self.leader("controller-manager");
        if self.cluster.tls {
            line.cert("root-ca-file", "ca").cert("service-account-private-key-file", "service-account-key");
            if profile.settings.kube_version.has_stable_rbac() {
                line.set("use-service-account-credentials", true);
            }
        }
        // Unlike the scheduler, it exits if it cannot look its CAs up, and then waits out a back-off at each boot.
        if !self.cluster.classic {
            line.set("authentication-skip-lookup", true).cert("client-ca-file", "ca");
        }
        // The classic flannel hands out its own shares, through etcd.
        if !(self.cluster.classic && self.cluster.flannel) {
            line.set("allocate-node-cidrs", true).set("cluster-cidr", joined(&cluster.pod_cidr, ","));
            line.set("service-cluster-ip-range", joined(&cluster.service_cidr, ","));
            if self.cluster.families.contains(&4) {
                line.set(
                    if self.cluster.classic { "node-cidr-mask-size" } else { "node-cidr-mask-size-ipv4" },
                    cluster.flannel_network_subnetlen,
                );
            }
        }
        if !self.cluster.classic && !self.cluster.magnum {
            let key_file = "/etc/kubekiln/pki/ca-key.pem";
            if self.signer_reads_key_file() {
                line.set("cluster-signing-cert-file", key_file);
            } else {
                line.cert("cluster-signing-cert-file", "ca");
            }
            line.set("cluster-signing-key-file", key_file);
        }
        line
    }

    fn proxy(&self) -> Line {
        let mut line = self.line();
        line.set(
            "kubeconfig",
            if self.cluster.classic {
                format!("{KUBECONFIGS}/worker-kubeconfig.yaml")
            } else {
                "/etc/kube-proxy/kubeconfig".to_owned()
            },
        );
        line.set("proxy-mode", "iptables").set("cluster-cidr", joined(&self.params.cluster.pod_cidr, ","));
        line
    }

    fn flannel(&self) -> Line {
        let mut line = self.line();
        line.set("ip-masq", true);
        if !self.cluster.classic {
            line.set("kube-subnet-mgr", true);
            return line;
        }
        line.set("etcd-endpoints", &self.cluster.etcd_endpoints);
        if self.cluster.tls {
            line.cert("etcd-cafile", "etcd-ca").pair("etcd-certfile", "etcd-keyfile", "etcd-client");
        }
        line
    }

    fn etcd(&self, name: &str, ip: &str) -> Line {
        let mut line = self.line();
        // On Container Linux the unit sets these two in the environment, where a flag must not repeat them.
        if !self.cluster.classic {
            line.set("name", name).set("data-dir", "/var/lib/etcd").set("listen-metrics-urls", "http://127.0.0.1:2381");
        }
        let member = |master: &&crate::params::Machine| {
            Some(format!("{}={}", master.name, self.url(&master.ips.first()?.to_string(), 2380)))
        };
        line.set(
            "initial-cluster",
            self.late_or("etcd_members", || joined(self.masters.iter().filter_map(member), ",")),
        );
        line.set("initial-advertise-peer-urls", self.url(ip, 2380)).set("listen-peer-urls", self.url(ip, 2380));
        line.set("advertise-client-urls", self.url(ip, 2379));
        line.set("listen-client-urls", format!("{},{}", self.url("127.0.0.1", 2379), self.url(ip, 2379)));
        if self.cluster.tls {
            line.pair("cert-file", "key-file", "etcd").cert("trusted-ca-file", "etcd-ca").set("client-cert-auth", true);
            line.pair("peer-cert-file", "peer-key-file", "etcd")
                .cert("peer-trusted-ca-file", "etcd-ca")
                .set("peer-client-cert-auth", true);
        }
        line
    }
}
