//! A kubeconfig for each user that a component declares.

use super::derived::{Setup, settings_in};
use super::model::{Ca, CommandLine, Component, Facts, Items, Leaf, Placement, named};
use crate::diagnostic::Diagnostic;
use crate::layout::KUBECONFIG_DIRECTORY;

pub const ADMIN: Leaf = Leaf::client("admin", Ca::Cluster, "/O=system:masters/CN=kubernetes-admin");

/// A kubelet that has no certificate yet.
pub const BOOTSTRAP: &str = "bootstrap";

/// The node itself.
pub fn worker(facts: &Facts) -> Leaf {
    // OpenSSL 1.0 takes 64 characters at most. On the classic stack only the group grants rights.
    let subject = if facts.cluster.classic {
        "/O=system:nodes/CN=system:node:${NODE_NAME:0:52}"
    } else {
        "/O=system:nodes/CN=system:node:${NODE_NAME}"
    };
    Leaf::client("worker", Ca::Cluster, subject)
}

pub fn component() -> Component {
    Component {
        files: vec![
            Placement::file("common/kubeconfig.yaml", format!("{KUBECONFIG_DIRECTORY}*-kubeconfig.yaml"))
                .for_each(users)
                .closed_if_hardened(),
        ],
        users: |facts| if facts.machine.master { vec![worker(facts), ADMIN] } else { Vec::new() },
        ..Component::default()
    }
}

fn users(setup: &Setup) -> Items {
    let bootstrap = setup.facts.machine.bootstraps.then_some(BOOTSTRAP);
    named(setup.users.iter().map(|user| user.name).chain(bootstrap))
}

/// The finding for a `--config` file of the user's that names no kubeconfig. With a file, `--kubeconfig` is ignored.
pub fn missing_from_config(facts: &Facts, line: &CommandLine, kubeconfig: &str) -> Option<Diagnostic> {
    let file = facts.users_file(line.text("config")?).filter(|file| !file.is_declared_secret())?;
    let settings = settings_in(file)?;
    let named = settings.get("clientConnection").and_then(|connection| connection.text_of("kubeconfig"));
    let error =
        Diagnostic::error(format!("with `--config` the program ignores `--kubeconfig`, and {} names none", file.path));
    let error =
        error.rule("ignored-setting").at(file.provenance.place.as_ref()).also(line.place("config"), "named here");
    let help = format!("add `clientConnection: {{kubeconfig: {kubeconfig}}}` to the file");
    (named.is_none_or(str::is_empty) && line.get("master").is_none()).then(|| error.help(help))
}
