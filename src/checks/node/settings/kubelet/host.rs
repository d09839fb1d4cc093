//! The kubelet's settings against the rest of the node: swap, cgroups and containerd.

use super::Kubelet;
use crate::checks::node::settings::field::Field;
use crate::checks::node::tracked::TrackedConfig;
use crate::layout::{CONTAINERD_CONFIG, SWAP_UNIT};
use crate::node::UnitState;

/// How systemd spells false.
const FALSE: [&str; 4] = ["0", "false", "no", "off"];
const REFUSES_CGROUP_V1_FROM: u32 = 35;

pub struct Host<'a> {
    swap_unit: Option<&'a str>,
    cgroup_v1_argument: Option<&'a str>,
}

impl<'a> Host<'a> {
    pub fn of(config: &TrackedConfig<'a>) -> Self {
        let system = config.system();
        let mut enabled = system.units.iter().filter(|(_, state)| **state == UnitState::Enabled);
        let mut arguments = system.kernel_arguments.iter().rev();
        let hierarchy =
            arguments.find_map(|whole| Some((whole, whole.strip_prefix("systemd.unified_cgroup_hierarchy=")?)));
        Self {
            swap_unit: enabled
                .find(|(name, _)| name.ends_with(".swap") || *name == SWAP_UNIT)
                .map(|(name, _)| name.as_str()),
            cgroup_v1_argument: hierarchy.filter(|(_, value)| FALSE.contains(value)).map(|(whole, _)| whole.as_str()),
        }
    }

    pub fn is_usual(&self) -> bool {
        self.swap_unit.is_none() && self.cgroup_v1_argument.is_none()
    }

    pub fn check(&self, kubelet: &Kubelet, config: &TrackedConfig) {
        let root = &kubelet.root;
        let swap = root.get("failSwapOn");
        if let Some(unit) = self.swap_unit.filter(|_| swap.or(Field::switch, true) == Some(true)) {
            let problem = format!("is not false, so the kubelet exits once {unit} turns swap on");
            swap.refuse(&problem, "set it to false in the kubelet's settings, or do without swap");
            if unit == SWAP_UNIT { swap.blame_too(&["swap"]) } else { swap.blame_too(&["units", unit]) }
        }
        let cgroups = root.get("failCgroupV1");
        let refuses_v1 = cgroups.or(Field::switch, kubelet.minor() >= REFUSES_CGROUP_V1_FROM) == Some(true);
        if let Some(argument) = self.cgroup_v1_argument {
            if refuses_v1 {
                let problem = format!("is not false, so the kubelet exits on the cgroup v1 that `{argument}` asks for");
                cgroups.refuse(
                    &problem,
                    "remove that kernel argument, or set the field to false in the kubelet's settings",
                );
                cgroups.blame_too(&["kernel_arguments", argument]);
            }
            root.at("memorySwap.swapBehavior")
                .expect("possible with cgroup v1", "use cgroup v2", |text| text != "LimitedSwap");
        }
        let driver = root.get("cgroupDriver");
        let has_systemd = || {
            config
                .file(CONTAINERD_CONFIG)
                .and_then(|file| file.text())
                .is_some_and(|text| text.contains("SystemdCgroup = true"))
        };
        if driver.text() == Some("cgroupfs") && has_systemd() {
            let help = "use `systemd`; only containerd 2 with a kubelet from v1.31 on can agree by themselves";
            driver.warn("differs from containerd's, so pods may not start", help);
        }
    }
}
