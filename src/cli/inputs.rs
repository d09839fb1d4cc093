//! The arguments that every command with parameters takes, and the reading of what they name.

use std::cell::RefCell;
use std::path::PathBuf;

use anyhow::Result;

use super::bundle::BundlePath;
use super::console::{Console, Progress};
use crate::diagnostic::common_rules::IGNORED_SETTING;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::params::{FileCache, Layers, Params, Secrets, Target};
use crate::pipeline::{Job, RenderedCluster};
use crate::render::Templates;
use crate::secrets::Bundle;
use crate::text::{escape, joined};
use crate::{checks, heat};

#[derive(clap::Args)]
pub struct Inputs {
    /// Parameter files, later over earlier: YAML, JSON, Heat environments or KEY="value" lines
    #[arg(value_name = "PARAMS", required = true)]
    files: Vec<PathBuf>,
    /// Set one parameter over the files, such as nodes.minion-0.ip=10.0.0.20
    #[arg(long = "set", value_name = "KEY=VALUE")]
    assignments: Vec<String>,
    /// What to render [default: cloud-config on Container Linux, else ignition]
    #[arg(long, value_parser = clap::builder::PossibleValuesParser::new(Target::VARIANTS))]
    format: Option<String>,
    /// A folder of templates that replace or extend the built-in ones [default: the parameter `templates`]
    #[arg(long, value_name = "DIR")]
    templates: Option<PathBuf>,
    /// Treat each warning as an error, unless the parameter `allow` names its rule
    #[arg(long)]
    deny_warnings: bool,
}

/// Everything that a render takes.
pub struct Loaded {
    pub params: Params,
    pub templates: Templates,
    pub bundle: Bundle,
    pub layers: Layers,
    pub reader: RefCell<FileCache>,
}

impl Inputs {
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// For a command line that is shown. A value of `--set` may be a secret, so only its key is there.
    pub fn as_arguments(&self) -> String {
        let word = |path: &PathBuf| escape::sh_word(&path.display().to_string());
        let assignment =
            |it: &String| format!("--set {}=VALUE", escape::sh_word(it.split('=').next().unwrap_or_default()));
        let templates = self.templates.iter().map(|folder| format!("--templates {}", word(folder)));
        joined(self.files.iter().map(word).chain(self.assignments.iter().map(assignment)).chain(templates), " ")
    }

    /// Opens no secret.
    pub fn load_concealed(&self, console: &mut Console) -> Result<Loaded> {
        self.load(Secrets::Concealed, console)
    }

    pub fn load_with_secrets(&self, bundle: &BundlePath, console: &mut Console) -> Result<Loaded> {
        let mut loaded = self.load(Secrets::Read, console)?;
        if let Some(bundle) = self.open_bundle(bundle, &loaded.params, console)? {
            loaded.bundle = bundle;
        }
        Ok(loaded)
    }

    pub fn open_bundle(&self, bundle: &BundlePath, params: &Params, console: &mut Console) -> Result<Option<Bundle>> {
        bundle.open(params, &self.files, console)
    }

    /// With the secrets if the bundle is there, and else with none.
    pub fn load_with_secrets_at_hand(&self, bundle: &BundlePath, console: &mut Console) -> Result<Loaded> {
        let mut loaded = self.load_concealed(console)?;
        if bundle.is_absent(&loaded.params, &self.files) {
            return Ok(loaded);
        }
        // The files are not read again, since they may be pipes.
        loaded.params =
            checks::parameters::load(&loaded.layers, Secrets::Read, loaded.reader.get_mut(), &mut console.diagnostics)?;
        console.diagnostics.stop_on_error()?;
        if let Some(bundle) = bundle.open(&loaded.params, &self.files, console)? {
            loaded.bundle = bundle;
        }
        Ok(loaded)
    }

    fn load(&self, secrets: Secrets, console: &mut Console) -> Result<Loaded> {
        let diagnostics = &mut console.diagnostics;
        if self.deny_warnings {
            diagnostics.deny_warnings();
        }
        let assignments: Vec<String> = self
            .assignments
            .iter()
            .cloned()
            .chain(self.format.iter().map(|format| format!("format={format}")))
            .collect();
        let mut reader = FileCache::default();
        let read = Layers::read(&self.files, &assignments, diagnostics)
            .and_then(|layers| Ok((checks::parameters::load(&layers, secrets, &mut reader, diagnostics)?, layers)));
        let folder = self.template_folder(read.as_ref().ok().map(|(params, _)| params), diagnostics);
        let templates = Templates::load(folder.as_deref(), diagnostics);
        let (params, layers) = read?;
        let templates = templates?;
        let loaded = Loaded { params, templates, bundle: Bundle::concealed(), layers, reader: reader.into() };
        if diagnostics.errors() > 0 {
            diagnostics.extend(loaded.job().lint_own_files());
        }
        diagnostics.stop_on_error()?;
        Ok(loaded)
    }

    /// The option goes over the parameter, as `--set` would.
    fn template_folder(&self, params: Option<&Params>, diagnostics: &mut Diagnostics) -> Option<PathBuf> {
        let Some(named) = params.and_then(Params::named_templates) else { return self.templates.clone() };
        let place = params.and_then(|params| params.place("templates"));
        match &self.templates {
            Some(given) if given.canonicalize().ok() != named.canonicalize().ok() => {
                let warning = Diagnostic::warning(format!("--templates {} replaces this folder", given.display()));
                let help = "leave the option out, or change the parameter, so that every run gives the same cluster";
                diagnostics.push(warning.rule(IGNORED_SETTING).at(place).help(help));
            }
            None if !named.is_dir() => {
                let error = Diagnostic::error(format!("there is no folder {}", named.display())).at(place);
                diagnostics.push(error.help("name the folder of your template overrides, relative to this file"));
                return None;
            }
            _ => {}
        }
        self.templates.clone().or(Some(named))
    }
}

impl Loaded {
    pub fn job(&self) -> Job<'_> {
        Job { params: &self.params, templates: &self.templates, bundle: &self.bundle }
    }

    pub fn render(&self, console: &mut Console) -> Result<RenderedCluster<'_>> {
        let progress = Progress::new("rendering", self.params.machines.len());
        let cluster = self.job().render(&mut console.diagnostics, &|| progress.tick())?;
        console.diagnostics.stop_on_denied()?;
        Ok(cluster)
    }

    /// The files of a Heat stack or a Magnum driver.
    pub fn stack(&self, console: &mut Console) -> Result<Vec<heat::Output>> {
        Ok(heat::build(self.job(), &self.layers, &mut self.reader.borrow_mut(), &mut console.diagnostics)?)
    }
}
