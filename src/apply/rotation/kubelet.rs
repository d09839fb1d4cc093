//! A minion's own certificates, and the tokens in any node's pods.

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::{Rotation, within};
use crate::apply::protocol::Event;
use crate::secrets::{is_signed_by, pem_blocks};

/// The paths of some files, by whether they are from the wanted key.
#[derive(Default)]
struct Sorted {
    fresh: Vec<String>,
    stale: Vec<String>,
}

impl FromIterator<(String, bool)> for Sorted {
    fn from_iter<T: IntoIterator<Item = (String, bool)>>(items: T) -> Self {
        let mut sorted = Self::default();
        items
            .into_iter()
            .for_each(|(path, is_fresh)| if is_fresh { &mut sorted.fresh } else { &mut sorted.stale }.push(path));
        sorted
    }
}

impl Rotation<'_> {
    fn issuer(&self) -> String {
        pem_blocks(&self.keys.ca, "CERTIFICATE").into_iter().next().unwrap_or_default()
    }

    fn certificate_path(&self, usage: &str) -> String {
        format!("{}/kubelet-{usage}-current.pem", self.keys.kubelet_folder)
    }

    fn certificates(&self) -> Result<Sorted> {
        let answer =
            self.ask_node(&["certificates", &self.certificate_path("client"), &self.certificate_path("server")])?;
        let issuer = self.issuer();
        let judged = |event| {
            if let Event::Text { path, text } = event { Some((path, is_signed_by(&text, &issuer))) } else { None }
        };
        Ok(answer.events.into_iter().filter_map(judged).collect())
    }

    /// The kubelet gives its certificate up only when it can be sure of another.
    pub(super) fn try_bootstrap_token(&self) -> Result<()> {
        let url = format!("{}/apis/certificates.k8s.io/v1/certificatesigningrequests?limit=1", self.keys.api_server);
        within(30, || self.ask_node(&["try_token", &self.issuer(), &self.keys.bootstrap_token, &url]))
            .map(drop)
            .context("the API does not take the bootstrap token under the wanted CA, so update the masters first")
    }

    /// A running kubelet keeps them in memory. At its next start it asks for new ones, for new keys.
    pub(super) fn forget_kubelet_certificates(&self) -> Result<()> {
        let stale = self.certificates()?.stale;
        let question: Vec<&str> = ["forget_certificates"].into_iter().chain(stale.iter().map(String::as_str)).collect();
        self.ask_node(&question).map(drop)
    }

    pub(super) fn renew_kubelet_certificates(&self) -> Result<()> {
        if !self.certificates()?.stale.is_empty() {
            self.try_bootstrap_token()?;
            self.forget_kubelet_certificates()?;
            self.ask_node(&["restart_kubelet"]).context("kubelet.service did not restart")?;
        }
        let with = |usage: &str| {
            let found = self.certificates()?;
            ensure!(
                found.fresh.iter().chain(&found.stale).any(|path| *path == self.certificate_path(usage)),
                "there is none"
            );
            Ok(())
        };
        within(180, || with("client"))
            .context("the kubelet has got no certificate; see 'journalctl -u kubelet' and 'kubectl get csr'")?;
        if self.keys.kubelet_asks_for_serving && within(90, || with("server")).is_err() {
            (self.hear)(
                "note: the kubelet's request for a serving certificate is not approved yet: see 'kubectl get csr'",
            );
        }
        ensure!(
            self.certificates()?.stale.is_empty(),
            "the kubelet's new certificate is from the other CA: update every master first"
        );
        (self.hear)("the kubelet has new certificates");
        Ok(())
    }

    fn pod_tokens(&self) -> Result<Sorted> {
        let judged = |event| {
            let Event::Token { header, path } = event else { return None };
            let header: serde_json::Value = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(header).ok()?).ok()?;
            Some((path, header["kid"] == self.keys.signer))
        };
        Ok(self.ask_node(&["pod_tokens"])?.events.into_iter().filter_map(judged).collect())
    }

    pub(super) fn await_pod_tokens(&self) -> Result<()> {
        let are_fresh = || {
            ensure!(self.pod_tokens()?.stale.is_empty(), "some are stale");
            Ok(())
        };
        if within(30, are_fresh).is_ok() {
            return Ok(());
        }
        // The kubelet keeps a token for most of an hour, and may have got it from a master that had not switched.
        self.ask_node(&["restart_kubelet"]).context("kubelet.service did not restart")?;
        if within(60, are_fresh).is_err() {
            let Sorted { fresh, stale } = self.pod_tokens()?;
            ensure!(
                !fresh.is_empty() || stale.is_empty(),
                "this node's pods still get tokens from the other service account key: update every master first"
            );
            stale.iter().for_each(|path| (self.hear)(&format!("note: the kubelet has not renewed {path}")));
        }
        Ok(())
    }
}
