//! Renders many machines. A second thread runs the templates of one batch, while this one prepares and checks others.

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use super::order::{Order, Outputs};
use super::{Completed, Renderer, Scope};
use crate::diagnostic::Diagnostics;
use crate::node::NodeConfig;
use crate::params::{Machine, Profile};
use crate::worker::with_worker;

/// Fewer machines do not pay for a thread.
const FEW: usize = 128;
const BATCH: usize = 32;
const BATCHES_AHEAD: usize = 4;

struct Draft<'m, 'a> {
    machine: &'m Machine,
    completed: Rc<Completed<'a>>,
}

impl<'a> Renderer<'a> {
    /// Gives `take` what [`Self::node`] gives for each machine, in their order.
    pub fn nodes<'m>(
        &mut self,
        machines: &[&'m Machine],
        diagnostics: &mut Diagnostics,
        mut take: impl FnMut(&'m Machine, NodeConfig, &mut Diagnostics),
    ) {
        // With few machines, this also keeps the findings in the order of the machines.
        if machines.len() <= FEW {
            return machines.iter().for_each(|machine| take(machine, self.node(machine, diagnostics), diagnostics));
        }
        let tera = self.templates.tera();
        let run_templates = |orders: Vec<Order>| orders.iter().map(|order| order.run(tera)).collect::<Vec<_>>();
        let mut waiting_for = HashMap::<_, usize>::new();
        machines.iter().for_each(|machine| *waiting_for.entry(Rc::as_ptr(&machine.profile)).or_default() += 1);
        // What a role or a pool has is needed again later.
        self.resolver.params.groups().for_each(|model| _ = waiting_for.remove(&Rc::as_ptr(&model.profile)));
        with_worker(run_templates, |mut worker| {
            let mut batches = machines.chunks(BATCH);
            let mut waiting: VecDeque<Vec<Draft>> = VecDeque::new();
            loop {
                for batch in batches.by_ref().take(BATCHES_AHEAD - waiting.len()) {
                    let (drafts, orders) = batch.iter().map(|machine| self.draft(machine, diagnostics)).unzip();
                    worker.give(orders);
                    waiting.push_back(drafts);
                }
                let Some(drafts) = waiting.pop_front() else { return };
                for (draft, outputs) in drafts.iter().zip(worker.take().unwrap_or_default()) {
                    take(draft.machine, self.finish(draft, outputs, diagnostics), diagnostics);
                    if let Some(left) = waiting_for.get_mut(&Rc::as_ptr(&draft.machine.profile)) {
                        *left -= 1;
                        if *left == 0 {
                            self.forget(&draft.machine.profile);
                        }
                    }
                }
            }
        });
    }

    /// What is kept for a profile is many times the size of a node's own files.
    fn forget(&mut self, profile: &Rc<Profile>) {
        self.completed.remove(&Rc::as_ptr(profile));
        self.shared.remove(&Rc::as_ptr(profile));
        if let Some((renderer, decoy)) = self.decoy.as_mut().zip(profile.decoy.get()) {
            renderer.forget(decoy);
        }
    }

    fn draft<'m>(&mut self, machine: &'m Machine, diagnostics: &mut Diagnostics) -> (Draft<'m, 'a>, Order) {
        let completed = self.completed(&machine.profile, diagnostics);
        let order = self.order(machine, &completed.shared, Scope::Node);
        (Draft { machine, completed }, order)
    }

    fn finish(&mut self, draft: &Draft<'_, 'a>, outputs: Vec<Outputs>, diagnostics: &mut Diagnostics) -> NodeConfig {
        let Draft { machine, completed } = draft;
        // The checks of an earlier machine may have shown that this profile cannot share what it did.
        if !Rc::ptr_eq(completed, &self.completed(&machine.profile, diagnostics)) {
            return self.node(machine, diagnostics);
        }
        let config = self.assemble(machine, completed, Scope::Node, outputs, diagnostics);
        self.checked(machine, config, diagnostics)
    }
}
