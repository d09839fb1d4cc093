//! What kubekiln gives a master that has no settings. An import leaves out what equals that.

use crate::checks;
use crate::components::model::settings_in;
use crate::diagnostic::Diagnostics;
use crate::document::Node;
use crate::kubernetes::{Program, Version};
use crate::layout::KUBELET_CONFIG;
use crate::node::NodeConfig;
use crate::params::{FileCache, Layers, Secrets};
use crate::pipeline::Job;
use crate::render::Templates;
use crate::secrets::Bundle;
use crate::source::Source;

#[derive(Default)]
pub struct Model {
    pub minor: u32,
    pub master: NodeConfig,
}

impl Model {
    /// For a release that kubekiln does not render, it is that of the default one.
    pub fn new(version: Option<&str>) -> Self {
        version.and_then(Self::of).or_else(|| Self::of(super::DEFAULT_VERSION)).unwrap_or_default()
    }

    fn of(version: &str) -> Option<Self> {
        let minor = Version::parse(version)?.minor;
        let diagnostics = &mut Diagnostics::default();
        let text = format!("kube_version: {version}\nnodes: {{master: {{role: master, ip: 192.0.2.1}}}}\n");
        let layers = Layers::parse(&[Source::new("", text)], &[], diagnostics).ok()?;
        let params =
            checks::parameters::load(&layers, Secrets::Concealed, &mut FileCache::default(), diagnostics).ok()?;
        diagnostics.stop_on_error().ok()?;
        let (templates, bundle) = (Templates::load(None, diagnostics).ok()?, Bundle::concealed());
        let job = Job { params: &params, templates: &templates, bundle: &bundle };
        let master = job.render_machines(&params.machines, None, diagnostics, &|| {}).ok()?.nodes.pop()?.config;
        Some(Self { minor, master })
    }

    /// Of a program that runs in a pod.
    pub fn flag(&self, program: Program, name: &str) -> Option<&str> {
        let file_name = format!("/{program}.yaml");
        let manifest = self.master.files.iter().find(|file| file.path.ends_with(&file_name))?.text()?;
        let start = format!("- \"--{name}=");
        manifest.lines().find_map(|line| line.trim_start().strip_prefix(&start)?.strip_suffix('"'))
    }

    pub fn kubelet_config(&self) -> Option<Node> {
        settings_in(self.master.file(KUBELET_CONFIG)?)
    }
}
