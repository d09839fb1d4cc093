//! Carries out the steps of a key rotation that concern the cluster's objects, or a kubelet's own credentials.
//!
//! The end of a move from kubeadm is one too. Each master does the cluster's part, and those after the first find it done.

mod authorities;
mod handover;
mod kubelet;
mod secrets;

use std::rc::Rc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

pub use authorities::pods_with_old_trust;

use super::cluster::Cluster;
use super::node::Node;
use super::ssh::{Answer, QUERY_LIMIT, Ssh};
use crate::change::record::{KUBELET_FILES, Record};
use crate::change::{ClusterStep, Workload, demands};
use crate::layout::{CLUSTER_ENV, KUBELET_CONFIG, KUBELET_PKI, PKI_DIRECTORY, PROVISIONED, TOKEN_SIGNERS};
use crate::node::{File, NodeConfig};
use crate::secrets::identity;

const SYSTEM: &str = "/api/v1/namespaces/kube-system";

/// What the steps need of the config that the node is to have.
pub struct Keys {
    ca: String,
    front_proxy_ca: String,
    signing_key: String,
    /// The ID of the key that signs tokens.
    signer: String,
    bootstrap_token: String,
    api_server: String,
    is_classic: bool,
    /// Whether pods get their CAs from kubekiln's file.
    publishes_ca: bool,
    workloads: Vec<Workload>,
    /// The manifest that has the Corefile.
    dns_addon: Option<String>,
    kubelet_folder: String,
    kubelet_asks_for_serving: bool,
}

impl Keys {
    pub fn of(config: &NodeConfig) -> Self {
        let record = Record(config);
        let key = |name: &str| record.text(&format!("{PKI_DIRECTORY}{name}")).to_owned();
        let certs = record.setting(PROVISIONED, "kube_certs_path").unwrap_or_default();
        let unit = record.text(KUBELET_FILES[1]);
        let folder = ["--cert-dir=", "--cert_dir="]
            .iter()
            .find_map(|flag| unit.split_once(flag)?.1.split(['"', ' ', '\n']).next());
        let is_dns = |file: &&Rc<File>| file.provenance.template == Some("common/coredns.yaml");
        Self {
            ca: key("ca.pem"),
            front_proxy_ca: key("front-proxy-ca.pem"),
            signing_key: key("service-account.key"),
            signer: record
                .text(TOKEN_SIGNERS)
                .lines()
                .next()
                .map_or_else(|| identity(&key("service-account.key")), str::to_owned),
            bootstrap_token: key("bootstrap-token").trim().to_owned(),
            api_server: record.setting(CLUSTER_ENV, "API_SERVER").unwrap_or_default().to_owned(),
            is_classic: record.is_classic(),
            publishes_ca: record
                .text("/etc/kubernetes/manifests/kube-controller-manager.yaml")
                .contains(&format!("--root-ca-file={certs}/ca.pem")),
            workloads: config.files.iter().flat_map(|file| demands::workloads(file)).collect(),
            dns_addon: config.files.iter().find(is_dns).and_then(|file| file.text()).map(str::to_owned),
            kubelet_folder: folder.unwrap_or(KUBELET_PKI).to_owned(),
            kubelet_asks_for_serving: record
                .text(KUBELET_CONFIG)
                .lines()
                .any(|line| line == "serverTLSBootstrap: true"),
        }
    }
}

pub struct Rotation<'a> {
    node: &'a Node,
    keys: &'a Keys,
    /// The API of this very node, if it is a master.
    api: Cluster<'a>,
    hear: &'a dyn Fn(&str),
}

impl<'a> Rotation<'a> {
    pub fn new(node: &'a Node, keys: &'a Keys, ssh: &'a Ssh, hear: &'a dyn Fn(&str)) -> Self {
        Self { node, keys, api: Cluster::new(ssh, vec![node.address.clone()]), hear }
    }

    pub fn take(&self, step: ClusterStep) -> Result<()> {
        if self.node.is_master && step != ClusterStep::Settle {
            // The API is often away for a moment while another master restarts.
            within(60, || self.api.get("/version")).context("this step needs the API")?;
        }
        match step {
            ClusterStep::GivePodsBothCas => self.give_pods_both_cas(),
            ClusterStep::RewriteSecrets => self.rewrite_secrets(),
            ClusterStep::ReissueTokens => self.reissue_tokens(),
            ClusterStep::TryBootstrapToken => self.try_bootstrap_token(),
            ClusterStep::ForgetKubeletCertificates => self.forget_kubelet_certificates(),
            ClusterStep::ReadSecrets => self.read_secrets(),
            ClusterStep::PublishFrontProxyCa => self.publish("requestheader-client-ca-file", &self.keys.front_proxy_ca),
            ClusterStep::PublishCa => {
                self.publish("client-ca-file", &self.keys.ca).and_then(|()| self.take_old_ca_from_pods())
            }
            ClusterStep::RestartAddonsForTokens => self.replace_own_pods("token-signer", &self.keys.signer).map(drop),
            ClusterStep::RenewKubeletCertificates => self.renew_kubelet_certificates(),
            ClusterStep::AwaitPodTokens => self.await_pod_tokens(),
            ClusterStep::TakeOverAddons => self.take_over_addons(),
            ClusterStep::EncryptSecrets => self.encrypt_secrets(),
            ClusterStep::Settle => self.ask_node(&["keys_settled"]).map(drop),
        }
    }

    fn ask_node(&self, question: &[&str]) -> Result<Answer> {
        let answer = self.api.ssh.query(&self.node.address, question, QUERY_LIMIT, &|_| {})?;
        ensure!(answer.succeeded(), "{}", answer.reason());
        Ok(answer)
    }
}

/// Tries until it succeeds, and otherwise gives the last error.
fn within<T>(seconds: u64, attempt: impl Fn() -> Result<T>) -> Result<T> {
    let deadline = Instant::now() + Duration::from_secs(seconds);
    loop {
        match attempt() {
            Err(_) if Instant::now() < deadline => sleep(Duration::from_secs(1)),
            result => return result,
        }
    }
}
