//! A stack's golden tree: each role's and pool's files as on bare metal, and the templates beside them.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use super::nodes::{Group, Package};
use super::{ALTERNATIVES, OVERRIDES};
use crate::heat::{self, Condition, str_replace};
use crate::layout::OWNED_BY_ROLE;
use crate::node::{Claim, File, NodeConfig};
use crate::params::Params;
use crate::render::Templates;
use crate::review::golden::{self, STACK_FOLDER, Tree};
use crate::review::listing::{sections, system_of};
use crate::review::{Masking, Parameters, stored};
use crate::secret_scan::PLACEHOLDER;
use crate::text::digest;

pub fn of_stack(params: &Params, templates: &Templates, outputs: Vec<heat::Output>) -> Tree {
    let (mut tree, _) = golden::begin(params);
    let mut package = Package::default();
    // A fragment shows what a hosted file holds.
    for heat::Output { path, text, content } in
        outputs.into_iter().filter(|it| !it.path.starts_with(heat::HOSTED_FOLDER))
    {
        match content {
            Some(content) => drop(package.fragments.insert(path, content)),
            None => drop(package.templates.insert(path, text)),
        }
    }
    let overrides = templates.stack_overrides().iter().map(|(name, source)| (name, digest(source.text.as_bytes(), 16)));
    let overrides: BTreeMap<_, _> = overrides.collect();
    if !overrides.is_empty() {
        tree.insert(format!("{STACK_FOLDER}{OVERRIDES}"), stored::document(&overrides));
    }
    store(&mut tree, package);
    tree
}

/// `tree` has its parameters already. The fragments have a token for each late value.
pub fn store(tree: &mut Tree, mut package: Package) {
    let parameters = golden::parameters(tree).unwrap_or_default();
    let values = late_values(&parameters);
    package.fragments.values_mut().for_each(|fragment| *fragment = filled(fragment, &values));
    let groups = package.groups(Condition::holding(|name| given(&parameters, name).is_some()));

    let nothing = NodeConfig::default();
    let minions = groups.iter().find(|group| group.name == "minion");
    for group in &groups {
        match group.name.strip_prefix("pool-").zip(minions) {
            Some((pool, minions)) => {
                golden::store_group(tree, &format!("pools/{pool}"), "pool", &group.config, &minions.config);
                store_alternatives(tree, group, Some(minions));
            }
            None => {
                golden::store_group(tree, &format!("roles/{}", group.name), "role", &group.config, &nothing);
                store_alternatives(tree, group, None);
            }
        }
    }
    tree.extend(package.templates.into_iter().map(|(path, text)| (format!("{STACK_FOLDER}{path}"), text.into_bytes())));
}

/// Each version of a file is stored once, for the nearest variant that has it.
fn store_alternatives(tree: &mut Tree, group: &Group, base: Option<&Group>) {
    let of_base = base.into_iter().flat_map(|base| base.others.iter().map(|(_, config)| config));
    let known = of_base.chain([&group.config]).flat_map(|config| &config.files);
    let mut seen: HashSet<_> = known.map(|file| (&file.path, &file.content)).collect();
    for (variant, config) in &group.others {
        // The list of a node's files follows from the others.
        for file in config.files.iter().filter(|it| it.path != OWNED_BY_ROLE && seen.insert((&it.path, &it.content))) {
            tree.insert(
                format!("{STACK_FOLDER}{ALTERNATIVES}{}/{variant}{}", group.name, file.path),
                file.content.clone(),
            );
        }
    }
}

fn given<'p>(parameters: &'p Parameters, name: &str) -> Option<&'p String> {
    parameters.get(name).filter(|value| !["", "null"].contains(&value.as_str()))
}

/// By token: a parameter's value, or else the name by which Heat fills one in.
fn late_values(parameters: &Parameters) -> BTreeMap<String, String> {
    let value = |name: &str, is_parameter: bool| match given(parameters, name).filter(|_| is_parameter) {
        None => heat::placeholder(name),
        Some(value) if value.starts_with(PLACEHOLDER) => PLACEHOLDER.to_owned(),
        Some(url) if name == "insecure_registry_url" => url.rsplit("://").next().unwrap_or(url).replace('/', ""),
        Some(value) => value.replace(", ", ","),
    };
    heat::late_names().map(|(name, is_parameter)| (heat::token(name), value(name, is_parameter))).collect()
}

fn filled(fragment: &NodeConfig, values: &BTreeMap<String, String>) -> NodeConfig {
    let file = |file: &Rc<File>| {
        let mut filled = File { path: str_replace(&file.path, values), ..File::clone(file) };
        filled.content = file.text().map_or(filled.content, |text| str_replace(text, values).into_bytes());
        // Its secrets are concealed already.
        filled.provenance.claim = Claim::Declared;
        Rc::new(filled)
    };
    // Trees of format 1 have the settings in a listing's order.
    let system = system_of(&sections(&fragment.system, Masking::Off));
    NodeConfig::new(fragment.files.iter().map(file).collect(), Rc::new(system))
}
