//! The flags and variables with which a static pod or a unit starts its program.

use std::collections::BTreeMap;

use super::mounts::Mount;
use super::{Settings, fields};
use crate::kubernetes::Version;
use crate::layout::{OWN_SETTINGS_DIRECTORY, POD_DIRECTORY, UNIT_DIRECTORY};
use crate::node::NodeConfig;
use crate::text::unit_file;

pub type Environment = BTreeMap<String, String>;

/// These have a node's name, addresses and labels, so reading them would have every node parsed anew.
const OWN_VARIABLES: [&str; 2] = [OWN_SETTINGS_DIRECTORY, "/run/kubekiln/"];

impl Settings {
    pub(super) fn add_pod(&mut self, config: &NodeConfig, name: &str) -> Option<Environment> {
        let file = self.look_at(config, &format!("{POD_DIRECTORY}{name}.yaml")).first()?;
        self.is_present = true;
        let pod = self.source(file, fields::yaml)?;
        let containers = pod["spec"]["containers"].as_array()?;
        let container = containers.iter().find(|container| container["name"] == name).or(containers.first())?;
        let items = |key: &str| container[key].as_array().into_iter().flatten();
        let environment: Environment = items("env")
            .filter_map(|variable| Some((variable["name"].as_str()?.to_owned(), fields::single(&variable["value"])?)))
            .collect();
        let words = items("command").chain(items("args")).filter_map(fields::single);
        self.add_flags(words.map(|word| expanded(word, &environment, ['(', ')'])));
        self.mounts = Some(Mount::of_pod(&pod["spec"], container));
        let tag = container["image"].as_str().and_then(|image| image.split('@').next()?.rsplit(':').next());
        self.minor = tag.and_then(Version::parse).map(|version| version.minor);
        Some(environment)
    }

    pub(super) fn add_unit(&mut self, config: &NodeConfig, unit: &str) -> Environment {
        let base = self.look_at(config, &format!("{UNIT_DIRECTORY}{unit}"));
        let dropins = self.look_at(config, &format!("{UNIT_DIRECTORY}{unit}.d/"));
        let mut environment = Environment::new();
        let mut variable_files = Vec::new();
        let mut start = String::new();
        for file in base.iter().chain(dropins).filter(|file| file.unit().is_some()) {
            self.is_present = true;
            for setting in self.source(file, |text| Some(unit_file::parse(text).0)).unwrap_or_default() {
                match (setting.key, setting.value.as_str()) {
                    ("Environment", "") => environment.clear(),
                    ("Environment", value) => {
                        environment
                            .extend(unit_file::words(value).iter().flatten().filter_map(|word| assignment(word)));
                    }
                    ("EnvironmentFile", "") => variable_files.clear(),
                    ("EnvironmentFile", path) => variable_files.push(path.trim_start_matches('-').to_owned()),
                    ("ExecStart", _) => start = setting.value,
                    _ => {}
                }
            }
        }
        for path in variable_files.iter().filter(|path| !OWN_VARIABLES.iter().any(|own| path.starts_with(own))) {
            environment.extend(self.variables_in(config, path));
        }
        let words = unit_file::words(&start).unwrap_or_default().into_iter().flat_map(|word| {
            match word.strip_prefix('$').filter(|name| !name.starts_with('{')) {
                Some(name) => environment.get(name).and_then(|value| unit_file::words(value)).unwrap_or_default(),
                None => vec![expanded(word, &environment, ['{', '}'])],
            }
        });
        self.add_flags(words);
        self.mounts = environment.get("RKT_RUN_ARGS").map(|arguments| Mount::of_rkt(arguments));
        environment
    }

    pub(super) fn variables_in(&mut self, config: &NodeConfig, path: &str) -> Environment {
        let text = self.look_at(config, path).first().and_then(|file| self.source(file, Some)).unwrap_or_default();
        let unquoted = |(name, value): (String, String)| Some((name, unit_file::words(&value)?.join(" ")));
        let text = text.replace("\\\n", "");
        text.lines().filter(|line| !line.starts_with(['#', ';'])).filter_map(assignment).filter_map(unquoted).collect()
    }

    fn add_flags(&mut self, words: impl Iterator<Item = String>) {
        let mut words = words.peekable();
        while let Some(word) = words.next() {
            let Some(flag) = word.strip_prefix('-') else { continue };
            let (name, value) = assignment(flag).unwrap_or_else(|| {
                (flag.to_owned(), words.next_if(|next| !next.starts_with('-')).unwrap_or_else(|| "true".to_owned()))
            });
            self.values.entry(format!("--{}", name.trim_start_matches('-').replace('_', "-"))).or_default().push(value);
        }
    }
}

fn assignment(text: &str) -> Option<(String, String)> {
    text.split_once('=').map(|(name, value)| (name.trim().to_owned(), value.to_owned()))
}

fn expanded(word: String, environment: &Environment, [open, close]: [char; 2]) -> String {
    environment.iter().fold(word, |word, (name, value)| word.replace(&format!("${open}{name}{close}"), value))
}
