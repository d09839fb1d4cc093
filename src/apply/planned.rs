//! A node's plan, with what follows from it under a run's options.

use super::node::{Finding, Node, Planned};
use super::{Drain, Options};
use crate::change::Plan;

impl Node {
    pub fn planned(&self) -> Option<&Planned> {
        if let Finding::Planned(planned) = &self.finding { Some(planned) } else { None }
    }

    /// False for a node that has no plan.
    pub fn plans(&self, is_so: fn(&Plan) -> bool) -> bool {
        self.planned().is_some_and(|planned| is_so(&planned.plan))
    }

    pub fn is_live(&self) -> bool {
        self.planned().is_some_and(|planned| planned.host.is_live)
    }

    pub fn needs_reboot(&self) -> bool {
        self.planned().is_some_and(|planned| planned.plan.needs_reboot || planned.host.needs_reboot)
    }

    pub fn runs_from_memory(&self) -> bool {
        self.planned().is_some_and(|planned| planned.host.runs_from_memory)
    }

    pub fn reboots(&self, options: &Options) -> bool {
        options.reboots && self.needs_reboot() && !self.runs_from_memory()
    }

    pub fn drains(&self, options: &Options) -> bool {
        let calls_for_it = self.plans(|plan| plan.drains) || (self.reboots(options) && !self.is_master);
        calls_for_it && options.drain != Drain::Never && self.is_live()
    }

    pub fn awaits_uncordon(&self) -> bool {
        self.registered.as_ref().is_some_and(|registered| registered.awaits_uncordon())
    }

    /// Whether the node's runner has something to do.
    pub fn runs(&self, options: &Options) -> bool {
        self.planned().is_some_and(|it| !it.plan.steps.is_empty() || it.host.is_interrupted) || self.reboots(options)
    }

    pub fn has_work(&self, options: &Options) -> bool {
        self.runs(options)
            || self.plans(Plan::has_work)
            || self.planned().is_some_and(|it| it.record.is_some() || self.awaits_uncordon())
    }

    pub fn has_drifted(&self, options: &Options) -> bool {
        let is_off = self.planned().is_some_and(|it| !it.plan.held.is_empty() || !it.host.strays.is_empty());
        is_off
            || self.problems.iter().any(|problem| problem.is_drift)
            || self.needs_reboot()
            || !self.variant.held.is_empty()
            || self.variant.defers_verifying
            || self.has_work(options)
            || matches!(self.finding, Finding::Refused(_) | Finding::Foreign(_))
    }
}
