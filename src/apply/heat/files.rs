//! The rendered stack, and how it gets to the `openstack` command: in a private folder, so that no secret is on a command line.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use crate::apply::openstack::client::Openstack;
use crate::heat::update::APPLIED;
use crate::heat::{self, Declared, ENVIRONMENT_FILE, Output, SECRETS_FILE, TOP_TEMPLATE};
use crate::resolve::as_text;
use crate::text::digest;

const OWN_ENVIRONMENT: &str = "apply-environment.yaml";

/// One creation or update of the stack.
#[derive(Clone, Default)]
pub struct Update {
    /// What it is for, as a line of the plan.
    pub purpose: String,
    /// Whether it may change the parameters that only `apply` may.
    pub is_open: bool,
    /// These go over the rendered values.
    pub parameters: Map<String, Value>,
    /// The paths of resources that Heat may replace, since their creation has failed.
    pub retried: Vec<Vec<String>>,
}

impl Update {
    pub fn last(digest: &str, is_open: bool) -> Self {
        let parameters = Map::from_iter([(APPLIED.to_owned(), json!(digest))]);
        Self { purpose: "use the rendered templates".to_owned(), is_open, parameters, retried: Vec::new() }
    }
}

pub struct Rendered {
    guarded: Vec<Output>,
    open: Vec<Output>,
    pub declared: Declared,
}

impl Rendered {
    /// From [`heat::build`] and [`heat::build_for_apply`].
    pub fn new(guarded: Vec<Output>, open: Vec<Output>) -> Result<Self> {
        let document = |path: &str| serde_yaml::from_str(&guarded.iter().find(|it| it.path == path)?.text).ok();
        let declared = Declared::read(document).context("the rendered kubecluster.yaml cannot be read back")?;
        Ok(Self { guarded, open, declared })
    }

    pub fn has_secrets(&self) -> bool {
        self.guarded.iter().any(|it| it.path == SECRETS_FILE)
    }

    pub fn has_hosted_files(&self) -> bool {
        self.guarded.iter().any(|it| it.path.starts_with(heat::HOSTED_FOLDER))
    }

    /// The values of the parameters that are not hidden.
    pub fn values(&self) -> BTreeMap<String, Value> {
        let shown = self.declared.names().filter(|name| self.declared.declaration(name)["hidden"] != true);
        shown.map(|name| (name.clone(), self.declared.value(name))).collect()
    }

    /// A digest of the files without the secrets, and then one with them, if they were read.
    pub fn digest(&self) -> String {
        let of = |with_secrets: bool| {
            let files = self.guarded.iter().filter(|it| with_secrets || it.path != SECRETS_FILE);
            digest(String::from_iter(files.flat_map(|it| [it.path.as_str(), &it.text])).as_bytes(), 16)
        };
        format!("{}-{}", of(false), if self.has_secrets() { of(true) } else { String::new() })
    }

    /// `verb` is `create` or `update`. An update drops the tags that it does not repeat.
    pub fn send(&self, client: &Openstack, verb: &str, update: &Update, tags: &[String]) -> Result<()> {
        let minutes = as_text(&self.declared.value("create_timeout"));
        let tags = (!tags.is_empty()).then(|| format!("--tags={}", tags.join(",")));
        let start = Vec::from_iter(["stack", verb, "--timeout", &minutes].into_iter().chain(tags.as_deref()));
        // The files are gone before the long wait, which people interrupt.
        self.with_files(update, |files| client.run(&[&start[..], files, &[&client.stack]].concat()))?;
        client.wait()
    }

    /// Heat checks the request, and changes nothing. For an update, it lists the top stack's resources by what becomes of them.
    pub fn preview(&self, client: &Openstack, verb: &str, update: &Update) -> Result<Value> {
        self.with_files(update, |files| client.json(&[&["stack", verb, "--dry-run"], files, &[&client.stack]].concat()))
    }

    fn with_files<T>(&self, update: &Update, work: impl FnOnce(&[&str]) -> Result<T>) -> Result<T> {
        let registry = heat::restrictions::registry(&update.retried);
        let own = json!({"parameters": update.parameters, "resource_registry": registry}).to_string();
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix("kubekiln-stack-").tempdir().context("cannot make a temporary folder")?;
        let outputs = if update.is_open { &self.open } else { &self.guarded };
        for (path, text) in outputs.iter().map(|it| (it.path.as_str(), &it.text)).chain([(OWN_ENVIRONMENT, &own)]) {
            let path = folder.path().join(path);
            path.parent()
                .map_or(Ok(()), std::fs::create_dir_all)
                .and_then(|()| std::fs::write(&path, text))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        let [template, open, secret, own] = [TOP_TEMPLATE, ENVIRONMENT_FILE, SECRETS_FILE, OWN_ENVIRONMENT]
            .map(|name| folder.path().join(name).display().to_string());
        work(&["--template", &template, "--environment", &open, "--environment", &secret, "--environment", &own])
    }
}
