//! `swap`, and no swap where none is asked for.

use super::model::{Component, Facts, Items, Placement, Runner, Setup, only};
use crate::layout::{SWAP_UNIT, resolved};

const ZRAM_CONFIG: &str = "/etc/systemd/zram-generator.conf";

pub fn component() -> Component {
    let has_swap = |facts: &Facts| facts.machine.swap;
    Component {
        runs_as: Runner::Unit(SWAP_UNIT),
        files: vec![
            Placement::script("common/swap.sh", "swap").when(has_swap),
            Placement::unit("common/kubekiln-swap.service", SWAP_UNIT).when(has_swap).for_each(settings).enabled(),
            Placement::file("current/zram-generator.conf", ZRAM_CONFIG)
                .when(|facts| facts.cluster.fedora && !has_own_zram(facts))
                .takes([]),
        ],
        ..Component::default()
    }
}

fn has_own_zram(facts: &Facts) -> bool {
    facts.users_file(ZRAM_CONFIG).is_some() || facts.profile.settings.ignition_paths().any(|path| path == ZRAM_CONFIG)
}

fn settings(Setup { facts, .. }: &Setup) -> Items {
    let Some(swap) = &facts.profile.settings.swap else { return Items::new() };
    let file = swap.file.as_ref().map(|file| facts.given.os.real_path(file));
    only(&serde_json::json!({
        "device": swap.device.as_deref().unwrap_or_default(),
        "folder": file.as_ref().map(|file| resolved(file, "..")).unwrap_or_default(),
        "file": file.unwrap_or_default(),
        "size": swap.size.as_deref().unwrap_or_default(),
    }))
}
