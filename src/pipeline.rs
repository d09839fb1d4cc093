//! From parameters to every node's checked config: resolve, render, lint.

use std::collections::HashMap;
use std::rc::Rc;

use crate::checks::node::{self, Linter};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused, Severity};
use crate::format::{Compression, Writers};
use crate::limits::NOVA_USER_DATA_BYTES;
use crate::node::{File, NodeConfig};
use crate::params::{Machine, Params, Payload, Role, Target};
use crate::render::{Renderer, Templates};
use crate::resolve::{Late, Resolver};
use crate::secrets::Bundle;

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub params: &'a Params,
    pub templates: &'a Templates,
    pub bundle: &'a Bundle,
}

pub struct Rendered<'a> {
    pub machine: &'a Machine,
    pub config: NodeConfig,
    /// What it takes to fit `max_user_data_bytes`.
    pub compression: Compression,
}

pub struct RenderedCluster<'a> {
    /// Each role and then each pool, with what its nodes have in common.
    pub groups: Vec<(&'a Machine, NodeConfig)>,
    pub nodes: Vec<Rendered<'a>>,
    /// They keep what the size check has encoded.
    pub writers: Writers,
}

impl<'a> Job<'a> {
    pub fn payload(&self) -> Payload {
        self.params.cluster.format.payload(self.params.cluster.os)
    }

    pub fn linter(&self) -> Linter {
        Linter::new(Some(self.params.cluster.os), self.payload()).blaming(self.params.places())
    }

    /// What is wrong with the user's own files. This needs no render, so it can join the errors that prevent one.
    pub fn lint_own_files(&self) -> Vec<Diagnostic> {
        let mut linter = self.linter();
        let profiles = self.params.profiles().into_iter();
        profiles.flat_map(|profile| linter.check(&NodeConfig::new(profile.files.clone(), Default::default()))).collect()
    }

    /// Every machine of the parameters. `tick` is called for each one that is done.
    pub fn render(&self, diagnostics: &mut Diagnostics, tick: &dyn Fn()) -> Result<RenderedCluster<'a>, Refused> {
        let default_limit = match self.params.cluster.format {
            Target::Files(_) => Some(NOVA_USER_DATA_BYTES),
            Target::Tree | Target::Script | Target::Heat | Target::Magnum => None,
        };
        self.render_machines(&self.params.machines, default_limit, diagnostics, tick)
    }

    /// `default_limit` stands in for an unset `max_user_data_bytes`. With `None`, the output is not user data and has
    /// no limit at all.
    pub fn render_machines(
        &self,
        machines: impl IntoIterator<Item = &'a Machine>,
        default_limit: Option<usize>,
        diagnostics: &mut Diagnostics,
        tick: &dyn Fn(),
    ) -> Result<RenderedCluster<'a>, Refused> {
        let late = Late::new();
        let resolver = Resolver::new(self.params, self.bundle, &late);
        let mut renderer = Renderer::new(&resolver, self.templates, diagnostics);
        diagnostics.stop_on_error()?;
        let mut linter = self.linter();
        let mut nodes = Vec::with_capacity(self.params.machines.len());
        renderer.nodes(&Vec::from_iter(machines), diagnostics, |machine, config, diagnostics| {
            diagnostics.extend(linter.check_rendered(machine, &config));
            nodes.push(Rendered { machine, config, compression: Compression::None });
            tick();
        });
        // A role or pool whose nodes all have settings of their own may be unfit to render, which harms nobody.
        let groups = self.params.groups().map(|model| (model, renderer.group(model, &mut Diagnostics::default())));
        let groups = groups.collect();
        let mut writers = Writers::new(self.payload());
        let limit = default_limit.map(|default| self.params.cluster.max_user_data_bytes.unwrap_or(default));
        if let Some(limit) = limit.filter(|limit| *limit > 0) {
            self.check_sizes(limit, &mut nodes, &mut writers, diagnostics);
        }
        diagnostics.stop_on_error()?;
        Ok(RenderedCluster { groups, nodes, writers })
    }

    /// Marks the nodes that only fit when compressed, and reports those that do not fit even then.
    fn check_sizes(&self, limit: usize, nodes: &mut [Rendered], writers: &mut Writers, diagnostics: &mut Diagnostics) {
        let mut measured = HashMap::<_, Measured>::new();
        let mut has_warned = false;
        for node in nodes {
            let system = Rc::as_ptr(&node.config.system);
            if measured.get(&system).is_some_and(|sibling| sibling.largest_size_of(&node.config) < limit) {
                continue;
            }
            let mut size = writers.plain.document(&node.config).len();
            measured.insert(system, Measured { size, config: node.config.clone() });
            if size > limit {
                node.compression = Compression::EachFile;
                size = writers.document(&node.config, node.compression).len();
            }
            // kubekiln's own files leave only a master short of room, and masters are few enough for the time that this takes.
            for compression in [Compression::Scripts, Compression::Most] {
                if size > limit && node.machine.role == Role::Master {
                    size = size.min(writers.document(&node.config, compression).len());
                    node.compression = if size <= limit { compression } else { node.compression };
                }
            }
            let sizes = node.config.files.iter().map(|file| (&**file, writers.compressing.entry(file).len()));
            let Some(finding) = node::oversized(&format!("the user data of {}", node.machine.name), size, limit, sizes)
            else {
                continue;
            };
            if self.params.cluster.max_user_data_bytes.is_some() {
                diagnostics.push(finding.also(self.params.place("max_user_data_bytes"), "the limit"));
            } else if !node.machine.is_bare_metal() && !std::mem::replace(&mut has_warned, true) {
                let message = format!(
                    "the user data of {} has {size} bytes, and a cloud may take only {limit}",
                    node.machine.name
                );
                let help = format!(
                    "where nothing limits the size, as on bare metal, set `max_user_data_bytes: 0`; else {}",
                    finding.help.as_deref().unwrap_or_default()
                );
                diagnostics.push(Diagnostic { severity: Severity::Warning, message, ..finding }.help(help));
            }
        }
    }
}

/// A node whose document has been written. Writing one is slow, so the nodes that share its system are estimated from it.
struct Measured {
    size: usize,
    config: NodeConfig,
}

impl Measured {
    fn largest_size_of(&self, sibling: &NodeConfig) -> usize {
        /// Percent-encoding takes up to three bytes for one, and a YAML escape four.
        const GROWTH: usize = 4;
        /// An entry's mode and punctuation, and a unit's place in the list of those to start.
        const FRAME: usize = 200;
        let mut shared = self.config.files.iter().peekable();
        let mut is_own = |file: &Rc<File>| {
            while shared.next_if(|other| !Rc::ptr_eq(other, file) && other.path < file.path).is_some() {}
            shared.next_if(|other| Rc::ptr_eq(other, file)).is_none()
        };
        let own = sibling.files.iter().filter(|file| is_own(file));
        self.size + own.map(|file| GROWTH * (file.content.len() + file.path.len()) + FRAME).sum::<usize>()
    }
}
