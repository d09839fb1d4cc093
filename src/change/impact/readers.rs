//! Follows each unit, pod and other file that takes something to the files that it reads.

use std::collections::BTreeMap;

use super::dependent::{Dependent, DependentKey, Unread, is_unread, is_users, names, odd_paths};
use super::{Effect, Effects, is_rendered, keys, mentions, own_effects};
use crate::node::{File, NodeConfig};

pub struct Readers {
    /// In the order of the config's files.
    of_files: Vec<Effects>,
    pub all: BTreeMap<DependentKey, Dependent>,
    pub met_unread_secret: bool,
}

impl Readers {
    pub fn new(config: &NodeConfig, unread: Unread) -> Self {
        let mut of_files: Vec<Effects> = config.files.iter().map(|file| own_effects(&file.path, config)).collect();
        let mut pending: Vec<(DependentKey, Effect)> = Vec::new();
        for (index, effects) in of_files.iter().enumerate() {
            // That a file cannot change in place says nothing about those that it names.
            for effect in effects.iter().filter(|effect| **effect != Effect::Reprovision) {
                pending.push(((index, instance_in(effect, &config.files[index])), effect.clone()));
            }
        }
        let odd = odd_paths(config);
        let mut all = BTreeMap::new();
        while let Some((key, effect)) = pending.pop() {
            let reader = all.entry(key).or_insert_with_key(|key| Dependent::new(config, key, &odd, unread));
            if !reader.effects.insert(effect.clone()) {
                continue;
            }
            for read in &reader.reads {
                of_files[*read].insert(effect.clone());
                pending.push(((*read, None), effect.clone()));
            }
        }
        for (file, effects) in config.files.iter().zip(&mut of_files).filter(|_| is_rendered(config)) {
            effects.extend(keys::effects(&file.path, config, all.values()));
        }
        let met_unread_secret = all.keys().any(|(index, _)| is_unread(&config.files[*index]));
        Self { of_files, all, met_unread_secret }
    }

    pub fn effects(&self, config: &NodeConfig, path: &str) -> Effects {
        let index = config.files.binary_search_by(|file| file.path.as_str().cmp(path));
        index.map(|index| self.of_files[index].clone()).unwrap_or_default()
    }
}

/// Whether two versions of a file read the same others, and take the same themselves.
pub fn read_the_same(one: &File, other: &File, config: &NodeConfig) -> bool {
    let reads = |file: &File| {
        let odd = odd_paths(config).into_iter().map(|index| &config.files[index]);
        let text = file.text().unwrap_or_default();
        let spelt_out: Vec<bool> = odd.map(|other| mentions::spells_out(text, &other.path)).collect();
        (is_unread(file), names(file, None, config), spelt_out)
    };
    // A node's name and addresses are the usual difference, and they are no paths.
    let names_nothing = |file: &File| !file.content.contains(&b'/') && !is_users(&file.path);
    one.unit().is_none() && ((names_nothing(one) && names_nothing(other)) || reads(one) == reads(other))
}

fn instance_in(effect: &Effect, file: &File) -> Option<String> {
    let (Effect::Unit(name), Some(_)) = (effect, file.unit()) else { return None };
    let (instance, _) = name.split_once('@')?.1.rsplit_once('.')?;
    (!instance.is_empty()).then(|| instance.to_owned())
}
