//! What the running kernel keeps when a line leaves its settings.

use std::collections::BTreeSet;

use super::{Action, Plan};
use crate::node::{File, NodeConfig};
use crate::text::joined;

const SYSCTLS: &str = "/etc/sysctl.d/";
const MODULES: &str = "/etc/modules-load.d/";

/// Whether a plan needs the text that a node has at `path`.
pub(super) fn is_setting(path: &str) -> bool {
    path.starts_with(SYSCTLS) || path.starts_with(MODULES)
}

pub fn sysctls(config: &NodeConfig) -> BTreeSet<String> {
    all_names(config, SYSCTLS)
}

fn all_names(config: &NodeConfig, folder: &str) -> BTreeSet<String> {
    config.files.iter().filter(|file| file.path.starts_with(folder)).flat_map(|file| names(file)).collect()
}

/// A line that begins with `<` stands for text that was not read.
fn names(file: &File) -> impl Iterator<Item = String> {
    let lines = file.text().unwrap_or_default().lines().map(str::trim);
    let lines = lines.filter(|line| !line.is_empty() && !line.starts_with(['#', ';', '<']));
    lines.filter_map(|line| match line.split_once('=') {
        Some((name, _)) => Some(name.trim().trim_start_matches('-').replace('/', ".")),
        None => file.path.starts_with(MODULES).then(|| line.to_owned()),
    })
}

/// `before` has changed or is gone. Nothing knows a sysctl's first value but the next boot.
pub(super) fn plan(before: &File, new: &NodeConfig, plan: &mut Plan) {
    let Some(folder) = [SYSCTLS, MODULES].into_iter().find(|folder| before.path.starts_with(folder)) else { return };
    let kept = all_names(new, folder);
    let gone = joined(names(before).filter(|name| !kept.contains(name)), ", ");
    if !gone.is_empty() {
        let cause = plan.causes.entry(before.path.clone()).or_default();
        cause.actions.extend((folder == SYSCTLS).then_some(Action::Reboot));
        cause.notes.push(format!("the kernel keeps {gone} until a reboot"));
    }
}
