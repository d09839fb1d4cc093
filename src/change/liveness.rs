//! Whether a unit that should run does, from what systemd shows of it.

use std::collections::BTreeSet;
use std::fmt;

use super::demands::{is_own_unit, pod_runners};
use crate::node::{NodeConfig, UnitState};

/// It reports once to Heat, which no longer listens.
const SIGNAL_UNIT: &str = "kubekiln-signal.service";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Liveness {
    Active,
    /// It is starting, has ended by itself as it should, or has had no reason to run.
    Idle,
    Stopped,
    Failed,
    /// A job that a timer or another unit starts, whose last run failed.
    FailedRun,
    /// systemd keeps starting it again.
    Crashing,
}

/// The units to ask about.
pub fn watched(config: &NodeConfig) -> BTreeSet<&str> {
    let units = &config.system.units;
    let enabled = units.iter().filter(|(_, state)| **state == UnitState::Enabled).map(|(name, _)| name.as_str());
    let own = config.files.iter().filter_map(|file| file.unit()).map(|(name, _)| name);
    let own = own.filter(|name| is_own_unit(name) && !units.contains_key(*name));
    enabled.chain(own).chain(pod_runners(config)).filter(|name| !name.contains("@.") && *name != SIGNAL_UNIT).collect()
}

impl Liveness {
    /// `shown` has the `NAME=VALUE` words of `systemctl show`. Returns the unit's name too.
    pub fn of(shown: &str) -> Option<(String, Self)> {
        let value = |name: &str| shown.split(' ').find_map(|word| word.strip_prefix(name)?.strip_prefix('='));
        let is = |name, wanted| value(name) == Some(wanted);
        let time = |name| value(&format!("{name}TimestampMonotonic")).and_then(|it| it.parse().ok()).unwrap_or(0_u64);
        let name = value("Id")?;
        let stays = !name.ends_with(".service") || is("RemainAfterExit", "yes") || is("Restart", "always");
        // A service that is told to stop leaves the active state before its process ends.
        let was_stopped =
            time("ActiveExit") > 0 && (time("ExecMainExit") > time("ActiveExit") || is("ExecMainCode", "2"));
        let has_job = value("Job").is_some_and(|job| !["", "0"].contains(&job));
        let liveness = match value("ActiveState")? {
            "active" => Self::Active,
            _ if value("SubState").is_some_and(|state| state.starts_with("auto-restart")) => Self::Crashing,
            _ if has_job => Self::Idle,
            "failed" if is("Type", "oneshot") && !stays => Self::FailedRun,
            "failed" => Self::Failed,
            "inactive" if time("InactiveEnter") > 0 && !is("ConditionResult", "no") && (stays || was_stopped) => {
                Self::Stopped
            }
            _ => Self::Idle,
        };
        Some((name.to_owned(), liveness))
    }

    /// For a unit that is `enabled`, or else one of kubekiln's that another starts.
    pub fn is_trouble(self, is_enabled: bool) -> bool {
        match self {
            Self::Active | Self::Idle => false,
            Self::Failed | Self::Crashing => true,
            Self::Stopped | Self::FailedRun => is_enabled,
        }
    }
}

impl fmt::Display for Liveness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Active => "runs",
            Self::Idle => "is idle",
            Self::Stopped => "is stopped",
            Self::Failed | Self::FailedRun => "has failed",
            Self::Crashing => "keeps crashing",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Liveness::{self, *};

    #[test]
    fn a_unit_that_was_stopped_is_told_from_one_that_has_done_its_work() {
        let ended = "ActiveState=inactive InactiveEnterTimestampMonotonic=9 ActiveExitTimestampMonotonic=5";
        for (shown, expected) in [
            (format!("Id=a.timer {ended}"), Stopped),
            (format!("Id=a.service {ended} Restart=always"), Stopped),
            (format!("Id=a.service {ended} ExecMainExitTimestampMonotonic=6"), Stopped),
            (format!("Id=a.service {ended} ExecMainExitTimestampMonotonic=4"), Idle),
            (format!("Id=a.service {ended} RemainAfterExit=yes ConditionResult=no"), Idle),
            (format!("Id=a.timer {ended} Job=12"), Idle),
            ("Id=at-shutdown.service ActiveState=inactive RemainAfterExit=yes".to_owned(), Idle),
            ("Id=a.service ActiveState=failed Type=oneshot".to_owned(), FailedRun),
            ("Id=a.service ActiveState=failed Type=oneshot RemainAfterExit=yes".to_owned(), Failed),
            ("Id=a.service ActiveState=activating SubState=auto-restart".to_owned(), Crashing),
        ] {
            assert_eq!(Liveness::of(&shown).unwrap().1, expected, "{shown}");
        }
    }
}
