//! Which secrets each role is given.

use std::net::IpAddr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{Resolver, SecretsView, StackValue, pool_label};
use crate::params::{Machine, Role, Secret, Secrets};
use crate::secret_scan::PLACEHOLDER;
use crate::secrets::Key;
use crate::secrets::ticket::{Claim, JOIN_KEY, Owner};
use crate::text::joined;

impl Resolver<'_> {
    fn secret(&self, name: &str, given: &Option<Secret>) -> String {
        self.late_or(name, || given.as_ref().map(|secret| secret.expose().to_owned()).unwrap_or_default())
    }

    /// `http_proxy` and `https_proxy`.
    pub fn proxies(&self) -> [String; 2] {
        let cluster = &self.params.cluster;
        [self.secret("http_proxy", &cluster.http_proxy), self.secret("https_proxy", &cluster.https_proxy)]
    }

    pub fn secrets_view(&self, role: Role) -> SecretsView {
        let cluster = &self.params.cluster;
        let token =
            self.bundle.bootstrap_token.split_once('.').filter(|_| role == Role::Master && self.params.masters_sign());
        let login = |user: &str, password: &Secret| match self.params.secrets {
            Secrets::Read => STANDARD.encode(format!("{user}:{}", password.expose())),
            Secrets::Concealed => PLACEHOLDER.to_owned(),
        };
        let logins = cluster.registries.iter().filter_map(|(host, registry)| {
            Some((host.clone(), login(registry.username.as_ref()?, registry.password.as_ref()?)))
        });
        let [http_proxy, https_proxy] = self.proxies();
        SecretsView {
            http_proxy,
            https_proxy,
            trustee_password: self.secret("trustee_password", &cluster.trustee_password),
            trust_id: self.secret("trust_id", &cluster.trust_id),
            application_credential_secret: match role {
                Role::Master => self.secret("application_credential_secret", &cluster.application_credential_secret),
                Role::Minion => String::new(),
            },
            bootstrap_token_id: token.unwrap_or_default().0.to_owned(),
            bootstrap_token_secret: token.unwrap_or_default().1.to_owned(),
            registry_logins: logins.collect(),
            wait_url: self.of_stack_or(StackValue::WaitUrl, String::new),
            roster_login: self.of_stack_or(StackValue::RosterLogin, String::new),
            wait_token: self.of_stack_or(StackValue::WaitToken, String::new),
        }
    }

    /// The controller manager's signer refuses a file of several certificates. If `ca.pem` is one, the issuing
    /// certificate also goes into the key's file, where the signer reads it. A file of its own would be missing from
    /// golden trees, which are made without the bundle.
    pub fn signer_reads_key_file(&self) -> bool {
        self.bundle.trusts_several_cas() && !self.params.is_classic()
    }

    /// For the kubelets that no other file would restart after the service account key has changed.
    pub fn token_signers(&self, role: Role) -> Option<String> {
        let needs_them = role == Role::Minion && self.params.uses_tickets();
        let is_rotated = self.bundle.rotation(Key::ServiceAccount).has_ever_begun();
        (needs_them && is_rotated).then(|| self.bundle.token_signers() + "\n")
    }

    /// The text of a minion's ticket.
    pub fn ticket(&self, machine: &Machine) -> String {
        // The user's flags come after kubekiln's, so they say what the kubelet registers with.
        let flag = |name: &str| {
            let (_, value) =
                machine.profile.settings.extra_args.kubelet.iter().rfind(|(it, _)| it.replace('_', "-") == name)?;
            value.as_ref()?.all().last()
        };
        let address = |text: &str| text.parse::<IpAddr>().ok().filter(|it| !it.is_unspecified());
        let of_flag = flag("node-ip").and_then(|list| list.split(',').map(address).collect::<Option<Vec<_>>>());
        let name = self.of_stack_or(StackValue::NodeName, || match machine.is_one() {
            true => flag("hostname-override").unwrap_or(&machine.name).to_lowercase(),
            false => String::new(),
        });
        let addresses = self.of_stack_or(StackValue::NodeIp, || joined(of_flag.as_ref().unwrap_or(&machine.ips), ","));
        let claim = Claim {
            owner: if name.is_empty() { Owner::Config(machine.name.clone()) } else { Owner::Node(name) },
            pool: pool_label(machine).map(str::to_owned),
            addresses: Some(addresses).filter(|list| !list.is_empty()),
        };
        format!("{claim}\n{}\n", self.of_stack_or(StackValue::JoinTicket, || self.bundle.ticket(&claim)))
    }

    /// The files from which a node makes its certificates, by name. A minion never gets a CA's key.
    pub fn secret_files(&self, role: Role) -> Vec<(&'static str, String)> {
        let cluster = &self.params.cluster;
        let bundle = self.bundle;
        let is_classic = self.params.is_classic();
        let shared_keys = [
            self.secret("service_account_key", &cluster.service_account_key),
            self.secret("encryption_key", &cluster.encryption_key),
        ];
        let mut ca_key = bundle.ca.issuing.key.clone();
        if self.signer_reads_key_file() {
            ca_key = format!("{}\n{}", ca_key.trim_end(), bundle.ca.issuing.certificate);
        }
        let [ca, etcd_ca, front_proxy_ca, service_account_key, encryption_key] =
            Key::ALL.map(|key| bundle.for_nodes(key));
        let join_key = bundle.join_key();
        let files: Vec<(&str, &String)> = match (role, self.params.masters_sign()) {
            _ if cluster.tls_disabled => vec![],
            (Role::Master, true) => vec![
                ("ca.pem", &ca),
                ("ca-key.pem", &ca_key),
                ("etcd-ca.pem", &etcd_ca),
                ("etcd-ca-key.pem", &bundle.etcd_ca.issuing.key),
                ("front-proxy-ca.pem", &front_proxy_ca),
                ("front-proxy-ca-key.pem", &bundle.front_proxy_ca.issuing.key),
                ("service-account.key", &service_account_key),
                ("encryption.key", &encryption_key),
                (JOIN_KEY, &join_key),
            ],
            (Role::Minion, true) if is_classic => vec![
                ("ca.pem", &ca),
                ("etcd-ca.pem", &etcd_ca),
                ("worker.pem", &bundle.minion.certificate),
                ("worker-key.pem", &bundle.minion.key),
                ("etcd-client.pem", &bundle.minion_etcd.certificate),
                ("etcd-client-key.pem", &bundle.minion_etcd.key),
            ],
            (Role::Minion, true) => {
                vec![("ca.pem", &ca), ("bootstrap-token", &bundle.bootstrap_token)]
            }
            (Role::Master, false) => {
                vec![("service-account.key", &shared_keys[0]), ("encryption.key", &shared_keys[1])]
            }
            (Role::Minion, false) => vec![],
        };
        let has_no_use = |name: &str| match name {
            "encryption.key" | JOIN_KEY => is_classic,
            _ => {
                name.starts_with("etcd")
                    && role == Role::Minion
                    && cluster.network_driver != crate::params::NetworkDriver::Flannel
            }
        };
        let needed = files.into_iter().filter(|(name, content)| !content.is_empty() && !has_no_use(name));
        needed.map(|(name, content)| (name, format!("{}\n", content.trim_end()))).collect()
    }
}
