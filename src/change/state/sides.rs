//! Reads a program's settings from a config, once for all nodes that share its files.

use std::cell::RefCell;
use std::rc::Rc;

use super::read::{Settings, Side};
use super::rule::Subject;
use crate::layout::{PKI_DIRECTORY, resolved};
use crate::node::NodeConfig;

/// Enough for every program of a few pools whose nodes alternate.
const REMEMBERED: usize = 64;

fn read(subject: &Subject, config: &NodeConfig) -> Settings {
    let mut settings = Settings::default();
    (subject.read)(&mut settings, config);
    let keys = subject.rules.iter().filter(|rule| rule.names_files()).flat_map(|rule| rule.keys);
    let named: Vec<String> = keys.filter_map(|key| settings.values.get(*key)).flatten().cloned().collect();
    // The bundle's keys change in a rotation, which has rules of its own.
    for path in named.iter().filter(|path| path.starts_with('/') && !path.starts_with(PKI_DIRECTORY)) {
        settings.look_at(config, &resolved("", path));
    }
    settings
}

impl<'c> Side<'c> {
    /// Most nodes of a fleet have the same files, which are then parsed once.
    pub fn of(subject: &'static Subject, config: &'c NodeConfig) -> Self {
        thread_local!(static RECENT: RefCell<Vec<(&'static str, Rc<Settings>)>> = RefCell::default());
        let settings = RECENT.with_borrow_mut(|recent| {
            let known = recent.iter().rposition(|(name, it)| *name == subject.name && it.is_read_from(config));
            let settings = known.map_or_else(|| Rc::new(read(subject, config)), |at| recent.remove(at).1);
            if recent.len() == REMEMBERED {
                recent.remove(0);
            }
            recent.push((subject.name, Rc::clone(&settings)));
            settings
        });
        Self { config, settings, is_partial: false }
    }
}
