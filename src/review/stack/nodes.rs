//! Puts each group's files together from the fragments that its template picks, however they are packed.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::Value;

use crate::format::{self, cloud_config, packed};
use crate::heat::{Condition, Variant, every_variant};
use crate::node::{NodeConfig, System};
use crate::review::stored::parse;

/// A stack, or a driver with a stack for each kind of cluster. Each map is by the paths that `render` writes.
#[derive(Default)]
pub struct Package {
    pub templates: BTreeMap<String, String>,
    pub fragments: BTreeMap<String, NodeConfig>,
}

/// The servers that get the same user data.
pub struct Group {
    /// `master`, `minion` or `pool-NAME`.
    pub name: String,
    /// What they get with the values in the parameters.
    pub config: NodeConfig,
    /// What they get with other values, by a name such as `with-proxy`. The nearest come first.
    pub others: Vec<(String, NodeConfig)>,
}

/// For a kind of cluster, where the files are that differ from the usual ones.
type Moved = BTreeMap<String, String>;

impl Package {
    /// The masters, the minions, and then the pools. `given` has the conditions that hold.
    pub fn groups(&self, given: Variant) -> Vec<Group> {
        let usual = self.templates.keys().find_map(|path| path.strip_suffix("templates/kubecluster.yaml"));
        let folder = usual.map(|module| format!("{module}templates/")).unwrap_or_default();
        let kinds = usual.map(|module| self.kinds(module)).unwrap_or_default();
        let names = self
            .templates
            .keys()
            .filter_map(|path| path.strip_prefix(&folder)?.strip_prefix("kube")?.strip_suffix(".yaml"));
        let names = names.filter(|name| ["master", "minion"].contains(name) || name.starts_with("pool-"));
        let group = |name: &str| {
            let configs = |moved: &Moved| {
                let locate = |path: &str| match moved.get(path) {
                    Some(elsewhere) => format!("{}{elsewhere}", usual.unwrap_or_default()),
                    None => format!("{folder}{path}"),
                };
                let text = self.templates.get(&locate(&format!("kube{name}.yaml")));
                let template: Value = text.and_then(|text| parse(text.as_bytes()).ok()).unwrap_or_default();
                Vec::from_iter(every_variant(given).map(|variant| (variant, self.config(&template, variant, &locate))))
            };
            let mut all = Vec::new();
            for (kind, moved) in
                [("", &Moved::new())].into_iter().chain(kinds.iter().map(|(kind, it)| (kind.as_str(), it)))
            {
                all.extend(configs(moved).into_iter().map(|(variant, config)| (label(kind, variant), config)));
            }
            let (_, config) = all.remove(0);
            Group { name: name.to_owned(), config, others: all }
        };
        names.map(group).collect()
    }

    /// A driver's module lists them in a dictionary, which is also a map in YAML.
    fn kinds(&self, module: &str) -> BTreeMap<String, Moved> {
        let text = self.templates.get(&format!("{module}rendered.py"));
        let listed = text.and_then(|text| text.split_once("\nVARIANTS")?.1.split_once("= ")?.1.split_once("\n}"));
        let kinds: Option<BTreeMap<String, Moved>> =
            listed.and_then(|(list, _)| parse(format!("{list}}}").as_bytes()).ok());
        kinds.into_iter().flatten().filter(|(_, moved)| !moved.is_empty()).collect()
    }

    fn config(&self, template: &Value, variant: Variant, locate: &dyn Fn(&str) -> String) -> NodeConfig {
        let mut pieces = Vec::new();
        collect(&template["resources"], variant, &mut pieces);
        let mut config = NodeConfig::default();
        for piece in pieces {
            match piece {
                Piece::Tail(text) => config.system = system_of_tail(text),
                Piece::Fragment(path) => {
                    let Some(fragment) = self.fragments.get(&locate(path)) else { continue };
                    config.files.extend(fragment.files.iter().filter(|file| file.path != packed::VALUES).cloned());
                    if *fragment.system != System::default() {
                        config.system = Rc::clone(&fragment.system);
                    }
                }
            }
        }
        NodeConfig::new(config.files, config.system)
    }
}

fn label(kind: &str, variant: Variant) -> String {
    let held = Condition::ALL.into_iter().filter(|condition| condition.holds_in(variant));
    let name = held.fold(kind.to_owned(), |name, condition| condition.qualify(&name));
    if name.is_empty() { "plain".to_owned() } else { name.trim_start_matches('.').to_owned() }
}

enum Piece<'t> {
    Fragment(&'t str),
    /// What follows the files in a cloud-config.
    Tail(&'t str),
}

fn collect<'t>(expression: &'t Value, variant: Variant, pieces: &mut Vec<Piece<'t>>) {
    let choice = &expression["if"];
    if let Some(condition) = Condition::ALL.into_iter().find(|it| choice[0] == it.name_in_heat()) {
        return collect(&choice[if condition.holds_in(variant) { 1 } else { 2 }], variant, pieces);
    }
    match expression {
        Value::Object(entries) => match entries.get("get_file").and_then(Value::as_str) {
            Some(path) => pieces.push(Piece::Fragment(path)),
            None => entries.values().for_each(|inner| collect(inner, variant, pieces)),
        },
        Value::Array(items) => items.iter().for_each(|inner| collect(inner, variant, pieces)),
        Value::String(text) if text.contains("coreos:\n  units:\n") => pieces.push(Piece::Tail(text)),
        _ => {}
    }
}

/// Without the units that only unpack and start the others.
fn system_of_tail(tail: &str) -> Rc<System> {
    let read = format::read("", format!("#cloud-config\n{tail}").as_bytes());
    let System { mut units, users, .. } = read.map(|data| System::clone(&data.config.system)).unwrap_or_default();
    units.retain(|name, _| ![packed::UNIT, cloud_config::START_UNIT].contains(&name.as_str()));
    Rc::new(System { units, users, ..System::default() })
}
