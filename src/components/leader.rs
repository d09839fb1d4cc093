//! What the controller manager and the scheduler have in common. This is no component itself.

use super::model::{Arg, CommandLine, Facts, Health, Leaf, Port};
use crate::layout::LOOPBACK;

const HEALTH_PATH: &str = "/healthz";

pub fn flags(facts: &Facts, line: &mut CommandLine, user: Leaf) {
    line.arg("kubeconfig", Arg::Kubeconfig(user)).set("leader-elect", true);
    if facts.cluster.classic {
        line.set("address", LOOPBACK);
    } else {
        line.set("bind-address", LOOPBACK);
        line.arg("authentication-kubeconfig", Arg::Kubeconfig(user));
        line.arg("authorization-kubeconfig", Arg::Kubeconfig(user));
    }
}

pub fn ports(facts: &Facts, line: &CommandLine, classic: u16, current: u16) -> Vec<Port> {
    if facts.cluster.classic {
        let port = Port::of_flag(line, "port", classic);
        return port.map(|port| port.on_flag(line, "address").health(Health::Http(HEALTH_PATH))).into_iter().collect();
    }
    let port = Port::of_flag(line, "secure-port", current);
    let open_paths = "authorization-always-allow-paths";
    let is_open = line.get(open_paths).is_none() || line.items(open_paths).contains(&HEALTH_PATH);
    let health = if is_open { Health::Https(HEALTH_PATH) } else { Health::Connect };
    port.map(|port| port.on_flag(line, "bind-address").health(health)).into_iter().collect()
}
