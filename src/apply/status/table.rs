//! The status as text that fits a screen, however many nodes there are.

use std::fmt::{self, Formatter};

use indexmap::IndexMap;

use super::{NodeStatus, Status, span};
use crate::apply::health::now;
use crate::text::{counted, joined};

/// With more nodes, those that are alike share a row.
const MOST_ROWS: usize = 20;
const MOST_PROBLEMS: usize = 8;
const HEADER: [&str; 8] = ["NODE", "ROLE", "READY", "KUBERNETES", "SYSTEM", "FAILED", "PENDING", "CERTIFICATE"];

fn some_of(names: &[impl AsRef<str>], most: usize) -> String {
    match names {
        [first, rest @ ..] if names.len() > most => format!("{} and {} more", first.as_ref(), rest.len()),
        _ => joined(names.iter().map(AsRef::as_ref), ", "),
    }
}

impl NodeStatus {
    fn cells(&self) -> [String; 6] {
        let or_dash = |text: String| if text.is_empty() { "-".to_owned() } else { text };
        let ready = match (self.registered, self.ready) {
            (Some(false), _) => "no Node",
            (_, Some(true)) if self.cordoned => "cordoned",
            (_, Some(true)) => "yes",
            (_, Some(false)) => "no",
            (_, None) => "?",
        };
        [
            self.pool.clone().unwrap_or_else(|| self.role.to_owned()),
            ready.to_owned(),
            self.kubernetes.clone().unwrap_or_else(|| "?".to_owned()),
            self.system.clone().unwrap_or_else(|| if self.reachable { "?" } else { "unreachable" }.to_owned()),
            or_dash(some_of(&self.failed_units, 1)),
            or_dash(self.pending.join(",")),
        ]
    }
}

impl Status {
    fn write_nodes(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut groups = IndexMap::<_, Vec<&NodeStatus>>::new();
        for node in &self.nodes {
            let own = (self.nodes.len() <= MOST_ROWS || node.role == "master").then_some(&node.name);
            groups.entry((own, node.cells())).or_default().push(node);
        }
        let row = |((_, cells), nodes): (&(_, [String; 6]), &Vec<&NodeStatus>)| {
            let ends = nodes.iter().filter_map(|node| Some(node.certificate.as_ref()?.ends - now())).min();
            let ends = ends.map_or("?".to_owned(), |left| if left < 0 { "ended".to_owned() } else { span(left) });
            let names = some_of(&Vec::from_iter(nodes.iter().map(|node| &node.name)), 1);
            Vec::from_iter([names].into_iter().chain(cells.iter().cloned()).chain([ends]))
        };
        let rows: Vec<Vec<String>> =
            [HEADER.map(str::to_owned).into()].into_iter().chain(groups.iter().take(MOST_ROWS).map(row)).collect();
        let widths: [usize; 8] =
            std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
        for row in &rows {
            writeln!(
                f,
                "{}",
                joined(row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")), "  ").trim_end()
            )?;
        }
        match groups.values().skip(MOST_ROWS).map(Vec::len).sum() {
            0 => Ok(()),
            rest => writeln!(f, "and {} more; --report json has all", counted(rest, "node")),
        }
    }

    fn etcd_line(&self) -> String {
        let etcd = &self.etcd;
        if etcd.members.is_empty() {
            return "no member answers".to_owned();
        }
        let member = |it: &super::cluster::EtcdMember| match () {
            () if it.learner => format!("{} (learner)", it.name),
            () if !it.healthy => format!("{} (NOT healthy)", it.name),
            () if it.leader => format!("{} (leader)", it.name),
            () => it.name.clone(),
        };
        let size = etcd.bytes.map_or("?".to_owned(), |bytes| bytes.div_ceil(1 << 20).to_string());
        let alarms = if etcd.alarms.is_empty() {
            "no alarm".to_owned()
        } else {
            format!("ALARM {}", joined(&etcd.alarms, ", "))
        };
        format!("{}; {size} of {} MiB; {alarms}", joined(etcd.members.iter().map(member), ", "), etcd.quota >> 20)
    }

    fn addons_line(&self) -> String {
        let Some(addons) = &self.addons else { return "?".to_owned() };
        // Of many, those that are whole are only counted.
        let (whole, shown): (Vec<_>, Vec<_>) = addons.iter().partition(|it| addons.len() > 6 && it.ready >= it.wanted);
        let rest = (!whole.is_empty() || addons.is_empty())
            .then(|| format!("{} with all pods ready", counted(whole.len(), "workload")));
        joined(shown.iter().map(|it| format!("{} {}/{}", it.name, it.ready, it.wanted)).chain(rest), ", ")
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write_nodes(f)?;
        let backup = self.last_backup.as_ref().map_or("none; run `kubekiln backup`".to_owned(), |it| {
            let place = if it.path.is_some() { "on" } else { "by `kubekiln backup`, from" };
            format!("{} ago, {place} {}", span(now() - it.time), it.node)
        });
        let rotating = self
            .rotation
            .iter()
            .map(|(key, count)| format!("{key}: {} with the old and the new one", counted(*count, "node")));
        let waiting = self.nodes.iter().filter(|node| node.pending.contains(&"keys")).count();
        let waiting = (waiting > 0).then(|| format!("`apply` has a step for {}", counted(waiting, "node")));
        let rotation = Some(joined(rotating.chain(waiting), "; ")).filter(|line| !line.is_empty());
        writeln!(f, "\netcd:      {}\nadd-ons:   {}\nbackup:    {backup}", self.etcd_line(), self.addons_line())?;
        writeln!(f, "rotation:  {}", rotation.as_deref().unwrap_or("none under way"))?;
        for found in self.problems.iter().take(MOST_PROBLEMS) {
            let nodes = if found.nodes.is_empty() { "cluster".to_owned() } else { some_of(&found.nodes, 3) };
            writeln!(f, "\n{nodes}: {}", found.problem.cause)?;
            found.problem.log.iter().try_for_each(|line| writeln!(f, "  | {line}"))?;
            writeln!(f, "  fix: {}", found.problem.fix)?;
        }
        match self.problems.len() {
            0 => writeln!(f, "\nhealthy"),
            count if count > MOST_PROBLEMS => writeln!(f, "\n{count} problems; --report json has all"),
            count => writeln!(f, "\n{}", counted(count, "problem")),
        }
    }
}
