//! From parameters to every node's checked config: resolve, render, lint.

use std::collections::HashMap;

use crate::diagnostic::{Diagnostic, Diagnostics, Refused, Severity};
use crate::format::Writer;
use crate::limits::NOVA_USER_DATA_BYTES;
use crate::lint::{self, Linter};
use crate::node::NodeConfig;
use crate::params::{Format, Machine, Params, Role};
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
    /// Whether its cloud-config must be compressed to fit `max_user_data_bytes`.
    pub compress: bool,
}

pub struct RenderedCluster<'a> {
    /// What the nodes of each role have in common.
    pub roles: [NodeConfig; 2],
    pub nodes: Vec<Rendered<'a>>,
    /// For the chosen format, without and with compression. They keep what the size check has encoded.
    pub writers: [Writer; 2],
}

impl<'a> Job<'a> {
    /// The format that the nodes boot from.
    pub fn payload(&self) -> Format {
        match self.params.cluster.format {
            Format::CloudConfig => Format::CloudConfig,
            _ => self.params.cluster.os.payload(),
        }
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

    /// `tick` is called for each node that is done.
    pub fn render(&self, diagnostics: &mut Diagnostics, tick: &dyn Fn()) -> Result<RenderedCluster<'a>, Refused> {
        let late = Late::new();
        let resolver = Resolver::new(self.params, self.bundle, &late);
        let mut renderer = Renderer::new(&resolver, self.templates, diagnostics);
        diagnostics.stop_on_error()?;
        let mut linter = self.linter();
        let mut nodes = Vec::with_capacity(self.params.machines.len());
        for machine in &self.params.machines {
            let config = renderer.node(machine, diagnostics);
            diagnostics.extend(linter.check_rendered(machine, &config));
            nodes.push(Rendered { machine, config, compress: false });
            tick();
        }
        // A role that no node has may be unfit to render, and that is nobody's concern.
        let roles = Role::ALL.map(|role| renderer.role(role, &mut Diagnostics::default()));
        let mut writers = [false, true].map(|compress| Writer::new(self.params.cluster.format, compress));
        if matches!(self.params.cluster.format, Format::CloudConfig | Format::Ignition) {
            self.check_sizes(&mut nodes, &mut writers, diagnostics);
        }
        diagnostics.stop_on_error()?;
        Ok(RenderedCluster { roles, nodes, writers })
    }

    fn check_sizes(&self, nodes: &mut [Rendered], [plain, packed]: &mut [Writer; 2], diagnostics: &mut Diagnostics) {
        let given = self.params.cluster.max_user_data_bytes;
        let limit = given.unwrap_or(NOVA_USER_DATA_BYTES);
        // Nodes of one profile differ by less than their own files can grow to when encoded.
        let mut room = HashMap::new();
        let own_bytes =
            |node: &Rendered| node.config.files.iter().map(|file| 4 * file.content.len() + 200).sum::<usize>();
        let mut has_warned = false;
        for node in nodes.iter_mut().filter(|_| limit > 0) {
            let key = std::rc::Rc::as_ptr(&node.machine.profile);
            if room
                .get(&key)
                .is_some_and(|(size, own): &(usize, usize)| size + own_bytes(node).abs_diff(*own) + 1024 < limit)
            {
                continue;
            }
            let size = plain.document(&node.machine.name, &node.config).len();
            room.insert(key, (size, own_bytes(node)));
            node.compress = size > limit;
            let size = if node.compress { packed.document(&node.machine.name, &node.config).len() } else { size };
            let sizes = node.config.files.iter().map(|file| (&**file, packed.entry(file).len()));
            let Some(finding) = lint::oversized(&format!("the user data of {}", node.machine.name), size, limit, sizes)
            else {
                continue;
            };
            if given.is_some() {
                diagnostics.push(finding.also(self.params.place("max_user_data_bytes"), "the limit"));
            } else if !std::mem::replace(&mut has_warned, true) {
                let note = "where nothing limits the size, as on bare metal, set `max_user_data_bytes: 0`";
                diagnostics.push(Diagnostic { severity: Severity::Warning, ..finding }.note(note));
            }
        }
    }
}
