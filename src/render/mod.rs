//! From the view to a [`NodeConfig`]. What machines have in common is rendered once.

mod addon_plan;
mod closing;
mod exposure;
mod filters;
mod fleet;
mod growth;
mod ledgers;
mod mounts;
mod names;
mod order;
mod outdated;
#[cfg(test)]
mod properties;
mod settings;
mod templates;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use tera::{Context, Value};

pub use outdated::stamped;
pub use templates::{Templates, built_in, built_in_names};

use crate::checks;
use crate::components::Name;
use crate::components::derived::{catalogue, connect, whole_view};
use crate::components::model::{Each, Facts, Items, Placement, Setup, Volume};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::layout::{OWNED_BY_NODE, OWNED_BY_ROLE, PKI_DIRECTORY, SCRIPT_DIRECTORY, TICKET, TOKEN_SIGNERS, stem_of};
use crate::node::{File, Maker, NodeConfig, Provenance, System, UnitState};
use crate::params::{Machine, Profile, Role};
use crate::resolve::Resolver;
use order::{Order, Outputs};

/// What a template's output depends on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    Profile,
    /// Also on labels and taints, which most nodes of a role share.
    Registration,
    Node,
}

/// A row of the catalogue.
#[derive(Clone, Copy)]
struct Row {
    component: Name,
    placement: &'static Placement,
    scope: Scope,
}

/// What the templates give for a profile. It also serves the profiles that only add files to that one.
struct Shared<'a> {
    context: Arc<Context>,
    setup: Setup<'a>,
    /// With the bundle's, and without the user's.
    files: Vec<Rc<File>>,
    /// Their paths, and those of the rows that are left.
    owned: Vec<String>,
    /// The paths that come and go with a stack's parameters. On the node's own list, they leave the role's the same in
    /// every variant, so that it can be packed.
    varying: Vec<String>,
    system: Rc<System>,
    /// The rows that are left for each machine.
    own: Vec<Row>,
}

/// All that the machines of one profile share.
struct Completed<'a> {
    shared: Rc<Shared<'a>>,
    /// The user's files, the add-ons and the ledger.
    files: Vec<Rc<File>>,
    /// Whether the components have been checked, which one machine does for all.
    is_checked: Cell<bool>,
}

pub struct Renderer<'a> {
    resolver: &'a Resolver<'a>,
    templates: &'a Templates,
    base: Context,
    rows: Rc<[Row]>,
    shared: HashMap<*const Profile, Rc<Shared<'a>>>,
    completed: HashMap<*const Profile, Rc<Completed<'a>>>,
    /// The last few versions of each path, so that equal files are kept, linted and encoded once.
    recent: HashMap<String, Vec<Rc<File>>>,
    /// The same for what is not a file.
    recent_systems: Vec<Rc<System>>,
    /// Renders the same with a decoy for each secret in a guarded setting.
    decoy: Option<Box<Renderer<'a>>>,
}

impl<'a> Renderer<'a> {
    pub fn new(resolver: &'a Resolver<'a>, templates: &'a Templates, diagnostics: &mut Diagnostics) -> Self {
        let mut base = Context::new();
        base.insert("params", &resolver.parameters());
        base.insert("cluster", &resolver.cluster);
        let mut scope = |entry: &Placement| {
            let variables = templates.variables(entry.template);
            if variables.contains("secrets") && !entry.secret {
                let error = Diagnostic::error(format!(
                    "{} reads `secrets`, but {} is not a secret file",
                    entry.template, entry.path
                ));
                diagnostics.push(
                    error
                        .at(templates.place(entry.template).as_ref())
                        .help("put the secret in `files`, and name that file here"),
                );
            }
            match entry.each {
                Each::OfNode(_) | Each::Link(_) => Scope::Node,
                _ if variables.contains("node") => Scope::Node,
                _ if variables.contains("registration") => Scope::Registration,
                _ => Scope::Profile,
            }
        };
        let is_overridden = |name: &&str| templates.overrides.contains_key(*name);
        let rows = catalogue::all()
            .filter(|(_, placement)| is_overridden(&placement.template) || !placement.repeats.iter().any(is_overridden))
            .map(|(component, placement)| Row { component, placement, scope: scope(placement) })
            .collect();
        let decoy =
            resolver.decoy.as_ref().map(|decoy| Box::new(Self::new(decoy, templates, &mut Diagnostics::default())));
        let (shared, completed, recent, recent_systems) = Default::default();
        let renderer = Self { resolver, templates, base, rows, shared, completed, recent, recent_systems, decoy };
        if !templates.overrides.is_empty() {
            diagnostics.extend(outdated::overrides(templates, resolver.params));
            diagnostics.extend(templates.misspelt_names(&names::checkable(whole_view(resolver))));
        }
        renderer
    }

    pub fn node(&mut self, machine: &Machine, diagnostics: &mut Diagnostics) -> NodeConfig {
        let config = self.config(machine, Scope::Node, diagnostics);
        self.checked(machine, config, diagnostics)
    }

    /// Checks that the flags, files and ports of a machine's config fit together.
    fn checked(&mut self, machine: &Machine, config: NodeConfig, diagnostics: &mut Diagnostics) -> NodeConfig {
        let completed = self.completed(&machine.profile, diagnostics);
        let setup = &completed.shared.setup;
        if !completed.is_checked.replace(true) {
            let found = checks::components::check(setup, &config, !self.templates.overrides.is_empty());
            // A check may be the first to look for one of the node's own files.
            if !completed.shared.serves(&machine.profile) {
                self.completed.remove(&Rc::as_ptr(&machine.profile));
                return self.node(machine, diagnostics);
            }
            diagnostics.extend(found);
        }
        diagnostics.extend(checks::components::foreign_addresses(setup, machine));
        config
    }

    /// What the nodes of a role or pool share: the config of its `model`, without what tells one node from another.
    pub fn group(&mut self, model: &Machine, diagnostics: &mut Diagnostics) -> NodeConfig {
        self.config(model, Scope::Registration, diagnostics)
    }

    fn config(&mut self, machine: &Machine, depth: Scope, diagnostics: &mut Diagnostics) -> NodeConfig {
        let completed = self.completed(&machine.profile, diagnostics);
        let outputs = self.order(machine, &completed.shared, depth).run(self.templates.tera());
        self.assemble(machine, &completed, depth, outputs, diagnostics)
    }

    fn order(&self, machine: &Machine, shared: &Shared, depth: Scope) -> Order {
        Order {
            shared: Arc::clone(&shared.context),
            node: shared.setup.node_view(self.resolver.node_view(machine)),
            registration: self.resolver.registration(machine),
            rows: shared.own_rows(depth).map(|row| (row.placement, items_of(row.placement, &shared.setup))).collect(),
        }
    }

    /// `outputs` are those of the machine's [`Order`].
    fn assemble(
        &mut self,
        machine: &Machine,
        completed: &Completed,
        depth: Scope,
        outputs: Vec<Outputs>,
        diagnostics: &mut Diagnostics,
    ) -> NodeConfig {
        let shared = &completed.shared;
        let mut files = [&shared.files[..], &completed.files].concat();
        let mut optional = shared.varying.clone();
        for (row, outputs) in shared.own_rows(depth).zip(outputs) {
            let entry = row.placement;
            let rendered = self.files_of(row, outputs, &shared.setup, diagnostics);
            if matches!(entry.each, Each::OfNode(_) | Each::Link(_)) && entry.path.contains('*') {
                optional.extend(rendered.iter().map(|file| file.path.clone()));
            }
            files.extend(rendered);
        }
        if depth == Scope::Node && shared.setup.facts.machine.bootstraps {
            files.push(Rc::new(bundle_file(TICKET.to_owned(), self.resolver.ticket(machine))));
        }
        if !optional.is_empty() {
            files.push(self.intern(ledgers::owned(
                OWNED_BY_NODE,
                optional.iter().map(String::as_str),
                &System::default(),
            )));
        }
        let mut config = NodeConfig::new(files, Rc::clone(&shared.system));
        self.mark_guarded_secrets(&mut config, machine, depth);
        config
    }

    /// A template's output that changes when a guarded secret does holds that secret, in whatever encoding.
    fn mark_guarded_secrets(&mut self, config: &mut NodeConfig, machine: &Machine, depth: Scope) {
        let (Some(renderer), Some(profile)) = (&mut self.decoy, machine.profile.decoy.get()) else { return };
        let decoy = renderer.config(&machine.with_profile(profile), depth, &mut Diagnostics::default());
        for file in config.files.iter_mut().filter(|file| file.provenance.template.is_some()) {
            if decoy.file(&file.path).is_none_or(|other| other.content != file.content) {
                let mut marked = exposure::as_secret(File::clone(file));
                marked.provenance.has_secret_setting = true;
                *file = self.intern(marked);
            }
        }
    }

    fn completed(&mut self, profile: &Rc<Profile>, diagnostics: &mut Diagnostics) -> Rc<Completed<'a>> {
        if let Some(known) = self.completed.get(&Rc::as_ptr(profile)) {
            return Rc::clone(known);
        }
        // Masters are few, and more of what they get depends on the user's files.
        let refinement = profile.refines.as_ref().filter(|_| profile.role == Role::Minion);
        // Only an override reads `machine.pool`.
        let refinement = refinement.filter(|it| it.base.pool == profile.pool || self.templates.overrides.is_empty());
        let of_base = refinement.map(|refinement| self.shared(&refinement.base, diagnostics));
        let shared =
            of_base.filter(|shared| shared.serves(profile)).unwrap_or_else(|| self.shared(profile, diagnostics));

        let facts = &shared.setup.facts;
        let mut files = profile.files.clone();
        connect(&shared.setup, &mut files);
        if Facts::applies_addons(facts) {
            let all = [&shared.files[..], &files].concat();
            let plan = addon_plan::plan(&all, facts);
            diagnostics.extend(addon_plan::unknown_step(&plan, &all));
            files.extend(facts.params.manifests.iter().flat_map(|manifest| manifest.files.iter().cloned()));
            files.push(self.intern(plan));
        }
        let owned = shared.owned.iter().chain(files.iter().map(|file| &file.path));
        let ledger = self.intern(ledger_of(owned, &shared.system));
        files.retain(|file| !is_masked(file, &shared.system));
        files.push(ledger);
        let completed = Rc::new(Completed { shared, files, is_checked: Cell::new(false) });
        self.completed.insert(Rc::as_ptr(profile), Rc::clone(&completed));
        completed
    }

    fn shared(&mut self, profile: &Rc<Profile>, diagnostics: &mut Diagnostics) -> Rc<Shared<'a>> {
        if let Some(known) = self.shared.get(&Rc::as_ptr(profile)) {
            return Rc::clone(known);
        }
        let shared = Rc::new(self.render_shared(profile, diagnostics));
        self.shared.insert(Rc::as_ptr(profile), Rc::clone(&shared));
        shared
    }

    fn render_shared(&mut self, profile: &Rc<Profile>, diagnostics: &mut Diagnostics) -> Shared<'a> {
        let setup = Setup::new(self.resolver, profile);
        let mut context = self.base.clone();
        context.insert("machine", &setup.machine_view());
        context.insert("secrets", &self.resolver.secrets_view(profile.role));
        let facts = &setup.facts;
        let mut files = Vec::new();
        let mut own = Vec::new();
        let (mut owned, mut varying) = (Vec::new(), Vec::new());
        let mut units = BTreeMap::new();
        let rows = Rc::clone(&self.rows);
        for row in rows.iter().filter(|row| setup.part(row.component).runs && (row.placement.when)(facts)) {
            let entry = row.placement;
            let items = items_of(entry, &setup);
            let paths: Vec<String> = if row.scope == Scope::Profile {
                let outputs = order::run_row(self.templates.tera(), entry, items, &mut context);
                let rendered = self.files_of(row, outputs, &setup, diagnostics);
                files.extend_from_slice(&rendered);
                rendered.iter().map(|file| file.path.clone()).collect()
            } else {
                own.push(*row);
                items.iter().map(|(name, _)| entry.path.replace('*', name)).collect()
            };
            for path in paths.iter().filter(|_| entry.enables) {
                units.extend(crate::node::unit_at(path).map(|(unit, _)| (unit.to_owned(), UnitState::Enabled)));
            }
            let varies =
                [Name::HttpProxy, Name::Registry].contains(&row.component) && !entry.path.starts_with(SCRIPT_DIRECTORY);
            if varies { &mut varying } else { &mut owned }.extend(paths);
        }

        let built_in = files.len();
        for (name, content) in self.resolver.secret_files(profile.role) {
            files.push(self.intern(bundle_file(format!("{PKI_DIRECTORY}{name}"), content)));
        }
        owned.extend(files[built_in..].iter().map(|file| file.path.clone()));
        owned.extend(facts.machine.bootstraps.then(|| TICKET.to_owned()));
        // It depends on the bundle, so it stays off the list of what is owned, which is also made without one.
        let signers = self.resolver.token_signers(profile.role);
        files.extend(signers.map(|content| self.intern(bundle_file(TOKEN_SIGNERS.to_owned(), content))));

        let system = settings::system(profile, units);
        files.retain(|file| !is_masked(file, &system));
        let system = interned(&mut self.recent_systems, system, System::eq);
        Shared { context: Arc::new(context), setup, files, owned, varying, system, own }
    }

    fn files_of(&mut self, row: &Row, outputs: Outputs, setup: &Setup, diagnostics: &mut Diagnostics) -> Vec<Rc<File>> {
        let entry = row.placement;
        let volumes = if entry.is_pod { &setup.part(row.component).volumes[..] } else { &[] };
        let mut files = Vec::new();
        for (name, output) in outputs {
            let output = self.templates.vetted(entry.template, output).map(closing::split);
            let is_closed = output.as_ref().is_ok_and(|(_, asks_for_it)| *asks_for_it)
                || (entry.is_closed_if_hardened && Facts::hardened(&setup.facts));
            match output
                .and_then(|(text, _)| settings::merged(entry.template, text, &setup.facts))
                .map(|text| self.with_mounts(text, volumes))
            {
                Ok(text) if text.trim().is_empty() => {}
                Ok(text) => {
                    let place = self.templates.place(entry.template);
                    let provenance = Provenance {
                        place,
                        template: Some(entry.template),
                        maker: Maker::Component,
                        secret: entry.secret || (entry.is_pod && setup.is_proxied(row.component)),
                        ..Provenance::default()
                    };
                    // Exactly one final line break, so that an editor's habit in an override does not change a node.
                    let content = text.trim_end_matches('\n').to_owned() + "\n";
                    let file = File { provenance, ..File::new(entry.path.replace('*', &name), content, entry.mode) };
                    let file = if is_closed { closing::closed(file) } else { file };
                    files.push(self.intern(self.judged(file)));
                }
                Err(error) => diagnostics.push(*error),
            }
        }
        files
    }

    fn with_mounts(&self, text: String, volumes: &[Volume]) -> String {
        let is_built_in = self.templates.overrides.is_empty();
        if volumes.is_empty() || (is_built_in && mounts::are_all_in(&text, volumes, self.resolver)) {
            return text;
        }
        mounts::completed(text, volumes, self.resolver)
    }

    /// The built-in templates hold no secret, so their output is searched only if the user may have put one there.
    fn judged(&self, file: File) -> File {
        let may_hold_one = self.resolver.params.has_suspect_text || !self.templates.overrides.is_empty();
        if may_hold_one { self.templates.exposure.judged(file) } else { file }
    }

    fn intern(&mut self, file: File) -> Rc<File> {
        let recent = self.recent.entry(file.path.clone()).or_default();
        interned(recent, file, |one, other| one == other && one.provenance.claim == other.provenance.claim)
    }
}

/// One of the `recent` values that is the same, or else `value`, which joins them.
fn interned<T>(recent: &mut Vec<Rc<T>>, value: T, is_same: impl Fn(&T, &T) -> bool) -> Rc<T> {
    const KEPT: usize = 8;
    if let Some(same) = recent.iter().find(|other| is_same(other, &value)) {
        return Rc::clone(same);
    }
    recent.truncate(KEPT - 1);
    recent.insert(0, Rc::new(value));
    Rc::clone(&recent[0])
}

impl Shared<'_> {
    fn own_rows(&self, depth: Scope) -> impl Iterator<Item = &Row> {
        self.own.iter().filter(move |row| row.scope <= depth)
    }

    /// Whether nothing here depends on a file in which `profile` differs from the one that this was made for.
    fn serves(&self, profile: &Rc<Profile>) -> bool {
        let facts = &self.setup.facts;
        let mut paths = profile.refines.iter().flat_map(|refinement| &refinement.paths);
        Rc::ptr_eq(&facts.profile, profile) || !paths.any(|path| facts.has_asked_for(path))
    }
}

/// Masking a unit puts a link to /dev/null at its path, so its file is left out.
fn is_masked(file: &File, system: &System) -> bool {
    matches!(file.unit(), Some((unit, None)) if system.units.get(unit) == Some(&UnitState::Masked))
}

fn bundle_file(path: String, content: String) -> File {
    let provenance = Provenance { maker: Maker::Bundle, secret: true, ..Provenance::default() };
    File { provenance, ..File::new(path, content, 0o600) }
}

fn items_of(entry: &Placement, setup: &Setup) -> Items {
    match entry.each {
        Each::Once => vec![(String::new(), Value::from(stem_of(&entry.path)))],
        Each::OfProfile(items) => items(setup),
        Each::OfNode(_) | Each::Link(_) => Vec::new(),
    }
}

/// The files that only a Heat stack has are not listed, or else an update script would remove them from its nodes.
fn ledger_of<'p>(paths: impl Iterator<Item = &'p String>, system: &System) -> File {
    let of_stack = [Name::Signal, Name::Roster].into_iter().flat_map(|name| &name.component().files);
    let of_stack: Vec<&str> = of_stack.map(|file| file.path.as_str()).collect();
    let mut system = system.clone();
    system.units.retain(|name, _| {
        !of_stack.iter().any(|path| crate::node::unit_at(path).is_some_and(|(unit, _)| unit == name))
    });
    ledgers::owned(OWNED_BY_ROLE, paths.map(String::as_str).filter(|path| !of_stack.contains(path)), &system)
}
