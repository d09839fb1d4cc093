//! Choosing the secrets bundle that a command opens.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::console::Console;
use crate::diagnostic::{Diagnostic, rules};
use crate::output::clear_beside;
use crate::params::Params;
use crate::secrets::{Bundle, Key};
use crate::text::joined;

rules! {
    /// There are two secrets bundles to choose from.
    AMBIGUOUS_BUNDLE = ("ambiguous-bundle", Cluster, Warning);
    /// A secrets bundle is given and not needed.
    UNUSED_BUNDLE = ("unused-bundle", Cluster, Warning);
}

const DEFAULT_NAME: &str = "secrets.yaml";
const HOW_TO_CHOOSE: &str = "name this cluster's bundle with `secrets: PATH` in its own layer, or with --secrets";

#[derive(clap::Args)]
pub struct BundlePath {
    /// The secrets bundle [default: the parameter `secrets`, else secrets.yaml beside the first of PARAMS]
    #[arg(long, value_name = "FILE")]
    secrets: Option<PathBuf>,
}

impl BundlePath {
    /// `None` if the cluster needs no bundle. `layers` are its parameter files.
    pub fn open(&self, params: &Params, layers: &[PathBuf], console: &mut Console) -> Result<Option<Bundle>> {
        if !params.needs_bundle() {
            self.warn_if_named(params, console)?;
            self.refuse_rotation(params, console)?;
            return Ok(None);
        }
        let path = match (&self.secrets, params.named_bundle()) {
            (Some(path), _) => path.clone(),
            (None, Some(path)) => named(path, params, layers, console)?,
            (None, None) => beside_first(layers, console)?,
        };
        let bundle = Bundle::read_whole(&path)?;
        let cluster = &params.cluster.cluster_name;
        if let Some(owner) = bundle.cluster_name.as_ref().filter(|owner| *owner != cluster) {
            let path = path.display();
            let error =
                Diagnostic::error(format!("{path} is the bundle of the cluster `{owner}`, and this is `{cluster}`"));
            let help = format!(
                "{HOW_TO_CHOOSE}; if you renamed the cluster, run `kubekiln secrets update {path} --cluster {cluster}`"
            );
            bail!(console.diagnostics.refuse(error.at(params.place("cluster_name")).help(help)));
        }
        if params.is_classic() && bundle.rotation(Key::Encryption).is_under_way() {
            let warning = "the classic stack does not encrypt Secrets, so rotating encryption-key changes nothing";
            console.diagnostics.push(Diagnostic::warning(warning).rule(UNUSED_BUNDLE));
        }
        clear_beside(&path);
        console.say(format!("used the secrets bundle {}", path.display()))?;
        Ok(Some(bundle))
    }

    /// Whether the cluster has a bundle that is not on this machine, and `--secrets` names no other.
    pub fn is_absent(&self, params: &Params, layers: &[PathBuf]) -> bool {
        let usual = params.named_bundle().or_else(|| layers.first().map(|first| beside(first)));
        params.needs_bundle() && self.secrets.is_none() && !usual.is_some_and(|path| path.exists())
    }

    /// Whoever rotates a key must not be left to think that this cluster has the new one.
    fn refuse_rotation(&self, params: &Params, console: &mut Console) -> Result<()> {
        let Some(path) = self.secrets.clone().or(params.named_bundle()).filter(|path| path.is_file()) else {
            return Ok(());
        };
        let rotated = Bundle::read_whole(&path).map(|bundle| bundle.rotations_under_way()).unwrap_or_default();
        if rotated.is_empty() || params.cluster.tls_disabled {
            return Ok(());
        }
        let error = Diagnostic::error(format!(
            "{} is rotating {}, and with `certificates: magnum` no key can be rotated",
            path.display(),
            joined(rotated.iter().map(|key| key.name()), ", ")
        ));
        let help = "Magnum holds this cluster's CAs, so new keys take a new cluster; leave the bundle out";
        bail!(console.diagnostics.refuse(error.at(params.place("certificates")).help(help)))
    }

    fn warn_if_named(&self, params: &Params, console: &mut Console) -> Result<()> {
        let unused = |path: &Path| {
            Diagnostic::warning(format!("this cluster takes nothing from {}", path.display())).rule(UNUSED_BUNDLE)
        };
        match (&self.secrets, params.named_bundle()) {
            (Some(path), _) if !path.exists() => bail!("cannot read {}: no such file", path.display()),
            (Some(path), _) => console.diagnostics.push(unused(path)),
            (None, Some(path)) => console.diagnostics.push(unused(&path).at(params.place("secrets"))),
            (None, None) => {}
        }
        Ok(())
    }
}

/// The bundle that the parameter `secrets` names.
fn named(path: PathBuf, params: &Params, layers: &[PathBuf], console: &mut Console) -> Result<PathBuf> {
    let place = params.place("secrets");
    if path != Path::new("-") && matches!(path.try_exists(), Ok(false)) {
        let error = Diagnostic::error(format!("there is no secrets bundle {}", path.display())).at(place);
        let help = format!(
            "the path is relative to the file that gives it; for a new cluster, run `kubekiln secrets init {}`",
            path.display()
        );
        bail!(console.diagnostics.refuse(error.help(help)));
    }
    // A later layer in another folder may have a bundle of its own, and have forgotten to name it.
    let is_naming = |layer: &PathBuf| place.is_some_and(|place| place.source.name == layer.display().to_string());
    if let Some(index) = layers.iter().rposition(is_naming) {
        let later = layers[index..].iter().filter(|layer| layer.parent() != layers[index].parent());
        warn_of_rivals(&path, bundles_beside(later, layers), console);
    }
    Ok(path)
}

fn beside_first(layers: &[PathBuf], console: &mut Console) -> Result<PathBuf> {
    let path = layers.first().map_or(DEFAULT_NAME.into(), |first| beside(first));
    let others = bundles_beside(layers.iter().skip(1), layers);
    if !path.exists() {
        let error = Diagnostic::error(format!(
            "`certificates: local` needs a secrets bundle, and there is no {}",
            path.display()
        ));
        let help = match others.last() {
            Some(other) => format!("there is {}: {HOW_TO_CHOOSE}", other.display()),
            None => format!("{HOW_TO_CHOOSE}; for a new cluster, run `kubekiln secrets init {}`", path.display()),
        };
        bail!(console.diagnostics.refuse(error.help(help)));
    }
    warn_of_rivals(&path, others, console);
    Ok(path)
}

fn beside(layer: &Path) -> PathBuf {
    layer.parent().unwrap_or(Path::new("")).join(DEFAULT_NAME)
}

/// A `secrets.yaml` that is itself one of `all_layers` holds parameters, and is no bundle.
fn bundles_beside<'l>(layers: impl Iterator<Item = &'l PathBuf>, all_layers: &[PathBuf]) -> Vec<PathBuf> {
    let mut seen: Vec<PathBuf> = all_layers.iter().filter_map(|layer| layer.canonicalize().ok()).collect();
    let mut found = Vec::new();
    for path in layers.map(|layer| beside(layer)).filter(|path| path.is_file()) {
        if let Some(real) = path.canonicalize().ok().filter(|real| !seen.contains(real)) {
            seen.push(real);
            found.push(path);
        }
    }
    found
}

/// A link to the chosen bundle, or a copy of it, is no rival.
fn warn_of_rivals(chosen: &Path, others: Vec<PathBuf>, console: &mut Console) {
    // A pipe can be read only once.
    let content = |path: &Path| path.is_file().then(|| crate::source::read_bytes(path).ok()).flatten();
    for other in others.iter().filter(|other| content(other) != content(chosen)) {
        let message = format!(
            "the layers have different secrets bundles: {} is used, and {} is not",
            chosen.display(),
            other.display()
        );
        console.diagnostics.push(Diagnostic::warning(message).rule(AMBIGUOUS_BUNDLE).help(HOW_TO_CHOOSE));
    }
}
