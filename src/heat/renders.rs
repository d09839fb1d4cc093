//! The configs of a stack's groups. They share most of their files, so all are rendered together.

use std::collections::HashMap;

use super::conditions::Variant;
use super::group::Group;
use super::late::LateValues;
use super::{defaults, hidden};
use crate::checks::node::Linter;
use crate::diagnostic::{Diagnostic, Diagnostics, rules};
use crate::node::NodeConfig;
use crate::pipeline::Job;
use crate::render::Renderer;
use crate::resolve::{Late, Resolver};

rules! {
    /// A Magnum driver would include a file that looks secret.
    PUBLISHED_SECRET = ("published-secret", Heat, Warning);
}

pub type Configs<'a> = HashMap<Group<'a>, NodeConfig>;

pub fn render<'a>(job: Job, groups: &[Group<'a>], late: &Late, diagnostics: &mut Diagnostics) -> Configs<'a> {
    let mut without_version = late.clone();
    without_version.remove("kube_version");
    let (own, following): (Vec<Group>, Vec<Group>) = groups.iter().partition(|it| it.has_own_version(job.params));
    let mut configs = Configs::new();
    for (groups, late) in [(following, late), (own, &without_version)].into_iter().filter(|it| !it.0.is_empty()) {
        let resolver = Resolver::new(job.params, job.bundle, late);
        let mut renderer = Renderer::new(&resolver, job.templates, diagnostics);
        for group in groups {
            let config = renderer.node(group.model(job.params), diagnostics);
            let config = defaults::with_record(&config, job.params, group);
            configs.insert(group, if job.params.is_driver() { published(config, diagnostics) } else { config });
        }
    }
    configs
}

fn published(config: NodeConfig, diagnostics: &mut Diagnostics) -> NodeConfig {
    hidden::published_in_driver(config, |file| {
        let warning = Diagnostic::warning(format!("{} looks like a secret, and the driver publishes it", file.path));
        let help = "if it is none, mark it `secret: false`; else remove it, or use the format `heat`";
        diagnostics.push(warning.rule(PUBLISHED_SECRET).at(file.provenance.place.as_ref()).help(help));
    })
}

/// Renders each variant for all of its groups, when the first asks for it.
pub struct Renders<'a> {
    pub job: Job<'a>,
    pub late: &'a LateValues,
    groups: &'a [Group<'a>],
    with_tokens: HashMap<Variant, Configs<'a>>,
    with_samples: HashMap<Variant, Configs<'a>>,
    linters: HashMap<Variant, Linter>,
}

impl<'a> Renders<'a> {
    pub fn new(job: Job<'a>, late: &'a LateValues, groups: &'a [Group<'a>]) -> Self {
        let (with_tokens, with_samples, linters) = Default::default();
        Self { job, late, groups, with_tokens, with_samples, linters }
    }

    pub fn with_tokens(&mut self, group: Group<'a>, variant: Variant, diagnostics: &mut Diagnostics) -> NodeConfig {
        let all = || render(self.job, self.groups, &self.late.tokens(variant), diagnostics);
        self.with_tokens.entry(variant).or_insert_with(all)[&group].clone()
    }

    pub fn with_samples(&mut self, group: Group<'a>, variant: Variant, diagnostics: &mut Diagnostics) -> NodeConfig {
        let all = || render(self.job, self.groups, &self.late.samples(variant), diagnostics);
        self.with_samples.entry(variant).or_insert_with(all)[&group].clone()
    }

    /// Runs the lint rules on the config with samples.
    pub fn lint(&mut self, group: Group<'a>, variant: Variant, diagnostics: &mut Diagnostics) {
        let config = self.with_samples(group, variant, diagnostics);
        let linter = self.linters.entry(variant).or_insert_with(|| self.job.linter());
        diagnostics.extend(linter.check_rendered(group.model(self.job.params), &config));
    }
}
