//! The Secrets that a dropped key has encrypted or signed.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::{Rotation, SYSTEM, within};
use crate::apply::api::{ONLY_METADATA, ONLY_METADATA_LIST, items, text};
use crate::secrets::has_signed_token;

const PROBE: &str = "kubekiln-key-probe";
const AT_A_TIME: usize = 500;

/// Resource versions, by the paths of their Secrets.
type Versions = BTreeMap<String, String>;

fn path_and_version(secret: &Value) -> Option<(String, String)> {
    let [namespace, name, version] = ["namespace", "name", "resourceVersion"].map(|key| text(&secret["metadata"][key]));
    Some((format!("/api/v1/namespaces/{namespace}/secrets/{name}"), version.to_owned()))
}

impl Rotation<'_> {
    fn secrets(&self) -> Result<Versions> {
        Ok(self.api.list("/api/v1/secrets", Some(ONLY_METADATA_LIST), path_and_version)?.into_iter().collect())
    }

    /// A patch that changes nothing makes an API server store a Secret again if, and only if, another key than its first
    /// encrypted it. Returns the versions afterwards. An empty `server` is this master's own.
    fn touch<'p>(&self, server: &str, paths: impl Iterator<Item = &'p String>) -> Result<Versions> {
        let targets: Vec<String> = paths.map(|path| format!("{server}{path}")).collect();
        let mut versions = Versions::new();
        for some in targets.chunks(AT_A_TIME) {
            let some: Vec<&str> = some.iter().map(String::as_str).collect();
            for reply in self.api.requests("PATCH", ONLY_METADATA, Some(&json!({})), &some)? {
                if reply.status != 404 {
                    versions.extend(path_and_version(&self.api.body_of(reply)?));
                }
            }
        }
        Ok(versions)
    }

    /// A master that still encrypted with the old key would undo the rewriting.
    pub(super) fn server_with_other_key(&self) -> Result<Option<String>> {
        let probe = [format!("{SYSTEM}/secrets/{PROBE}")];
        self.api.request(
            "POST",
            ONLY_METADATA,
            Some(&json!({"metadata": {"name": PROBE}})),
            &format!("{SYSTEM}/secrets"),
        )?;
        let stored = self.touch("", probe.iter())?;
        ensure!(
            !stored.is_empty(),
            "cannot write the Secret kube-system/{PROBE}, which shows whether the masters encrypt alike"
        );
        // A webhook that changes every Secret leaves nothing to compare.
        let is_stable = self.touch("", probe.iter())? == stored;
        let differs = |server: &String| match self.touch(server, probe.iter()) {
            Ok(after) => after != stored,
            Err(_) => {
                (self.hear)(&format!("note: cannot ask {server} which key it encrypts with"));
                false
            }
        };
        let other = if is_stable { self.api_servers().into_iter().find(differs) } else { None };
        self.api.request("DELETE", ONLY_METADATA, None, &probe[0])?;
        Ok(other)
    }

    fn api_servers(&self) -> Vec<String> {
        let Ok(slice) = self.api.get("/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes") else {
            (self.hear)("note: cannot list the other masters, to ask which key they encrypt with");
            return Vec::new();
        };
        let port = slice["ports"][0]["port"].as_u64().and_then(|port| u16::try_from(port).ok()).unwrap_or_default();
        let addresses = items(&slice["endpoints"]).flat_map(|endpoint| items(&endpoint["addresses"]));
        addresses
            .filter_map(|it| Some(format!("https://{}", std::net::SocketAddr::new(text(it).parse().ok()?, port))))
            .collect()
    }

    pub(super) fn rewrite_secrets(&self) -> Result<()> {
        if let Some(server) = self.server_with_other_key()? {
            bail!(
                "the API server at {server} encrypts with the other key: that master missed the step before this one"
            );
        }
        self.store_secrets_again().context("cannot rewrite every Secret, so the old encryption key stays")
    }

    pub(super) fn store_secrets_again(&self) -> Result<()> {
        let mut left = self.secrets().context("cannot list the Secrets")?;
        let total = left.len();
        // A Secret is done when a patch leaves it as it is. One that changes every time is being stored anew anyway.
        for round in 0..3 {
            let mut after = self.touch("", left.keys())?;
            after.retain(|path, version| left.get(path) != Some(version));
            left = after;
            if round == 0 {
                (self.hear)(&format!("Secrets rewritten: {} of {total}", left.len()));
            }
        }
        Ok(())
    }

    pub(super) fn read_secrets(&self) -> Result<()> {
        within(60, || self.secrets()).map(drop).context(
            "the API server cannot read every Secret without the old encryption key; bring the key back with \
             'kubekiln secrets rotate FILE encryption-key --back', and apply that",
        )
    }

    /// For each token Secret, whether the key that stays has signed its token. `None` for one that has no token.
    fn stored_tokens(&self) -> Result<Vec<(String, Option<bool>)>> {
        self.api.list("/api/v1/secrets?fieldSelector=type%3Dkubernetes.io/service-account-token", None, |secret| {
            let token = STANDARD.decode(text(&secret["data"]["token"])).ok().filter(|token| !token.is_empty());
            let is_signed =
                token.map(|token| has_signed_token(&self.keys.signing_key, &String::from_utf8_lossy(&token)));
            Some((path_and_version(secret)?.0, is_signed))
        })
    }

    /// The controller manager fills a token Secret that has no token.
    pub(super) fn reissue_tokens(&self) -> Result<()> {
        let tokens = self.stored_tokens().context("cannot list the Secrets that hold service account tokens")?;
        let stale: BTreeSet<String> =
            tokens.into_iter().filter(|(_, is_signed)| *is_signed == Some(false)).map(|it| it.0).collect();
        if stale.is_empty() {
            return Ok(());
        }
        for some in Vec::from_iter(stale.iter().map(String::as_str)).chunks(AT_A_TIME) {
            let replies = self.api.requests("PATCH", ONLY_METADATA, Some(&json!({"data": {"token": null}})), some)?;
            if let Some((path, _)) =
                some.iter().zip(replies).find(|(_, reply)| !reply.succeeded() && reply.status != 404)
            {
                bail!("cannot take the old token out of {path}; if it is immutable, delete it and make it again");
            }
        }
        let tokens = within(180, || {
            let tokens = self.stored_tokens()?;
            let is_empty = |(path, is_signed): &(String, Option<bool>)| is_signed.is_none() && stale.contains(path);
            ensure!(!tokens.iter().any(is_empty), "the controller manager does not reissue the tokens");
            Ok(tokens)
        })?;
        ensure!(
            tokens.iter().all(|(_, is_signed)| *is_signed != Some(false)),
            "the controller manager still signs with the other key: has every master taken the step before this one?"
        );
        (self.hear)(&format!("stored service account tokens reissued: {}", stale.len()));
        Ok(())
    }
}
