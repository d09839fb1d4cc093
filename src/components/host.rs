//! The operating system's own settings: links, kernel, updates, time and trusted CAs.
//!
//! The system's services read these files, so `impact/system.rs` says what a change to most of them takes.

use super::model::{Component, Effect, Facts, Placement, Port};
use crate::layout::{NETWORKD_DIRECTORY, port};
use crate::params::Os;

const TRUST_UNIT: &str = "kubekiln-trust.service";

pub fn component() -> Component {
    let networkd = |facts: &Facts| !facts.cluster.fedora;
    Component {
        files: vec![
            Placement::file("common/link.network", format!("{NETWORKD_DIRECTORY}10-kubekiln-*.network"))
                .when(networkd)
                .for_each_link(|link| !link.is_extra),
            // networkd takes the first file that fits an interface, so these cannot take the main link away.
            Placement::file("common/link.network", format!("{NETWORKD_DIRECTORY}20-kubekiln-*.network"))
                .when(networkd)
                .for_each_link(|link| link.is_extra),
            Placement::file("common/link.netdev", format!("{NETWORKD_DIRECTORY}10-kubekiln-*.netdev"))
                .when(networkd)
                .for_each_link(|link| link.kind != "ethernet"),
            Placement::file("current/bond.link", format!("{NETWORKD_DIRECTORY}10-kubekiln-*.link"))
                .when(Facts::current)
                .for_each_link(|link| link.kind == "bond" && link.bond_mac.is_empty()),
            Placement::file(
                "current/link.nmconnection",
                "/etc/NetworkManager/system-connections/kubekiln-*.nmconnection",
            )
            .when(Facts::fedora)
            .mode(0o600)
            .for_each_link(|_| true),
            Placement::file("current/modules.conf", "/etc/modules-load.d/kubekiln.conf").when(Facts::current),
            // A module's kernel parameters can be set only once it is loaded.
            Placement::file("common/extra-modules.conf", "/etc/modules-load.d/kubekiln-extra.conf")
                .when(|facts| !facts.machine.kernel_modules.is_empty())
                .takes([Effect::unit("systemd-modules-load.service"), Effect::unit("systemd-sysctl.service")]),
            Placement::file("common/sysctl.conf", "/etc/sysctl.d/90-kubekiln.conf"),
            Placement::file("common/update.conf", "/etc/coreos/update.conf").when(Facts::classic),
            Placement::file("common/update.conf", "/etc/flatcar/update.conf")
                .when(|facts| facts.given.os == Os::Flatcar),
            Placement::file("current/zincati.toml", "/etc/zincati/config.d/90-kubekiln.toml").when(Facts::fedora),
            Placement::file("common/timesyncd.conf", "/etc/systemd/timesyncd.conf.d/kubekiln.conf")
                .when(|facts| !facts.cluster.fedora && !facts.machine.ntp_servers.is_empty()),
            Placement::file("current/chrony.conf", "/etc/chrony.conf")
                .when(|facts| facts.cluster.fedora && !facts.machine.ntp_servers.is_empty()),
            // Running programs have loaded the trusted CAs already.
            Placement::file("common/ca-certificates.pem", "/etc/ssl/certs/kubekiln.pem")
                .when(|facts| !facts.cluster.fedora)
                .takes([Effect::unit(TRUST_UNIT), Effect::Reboot]),
            Placement::file("common/ca-certificates.pem", "/etc/pki/ca-trust/source/anchors/kubekiln.pem")
                .when(Facts::fedora)
                .takes([Effect::unit(TRUST_UNIT), Effect::Reboot]),
            // Fedora CoreOS reads its anchors at the first boot only. The unit stays there to drop the last CA too.
            Placement::unit("common/kubekiln-trust.service", TRUST_UNIT)
                .when(|facts| facts.cluster.fedora || !facts.given.ca_certificates.is_empty())
                .enabled(),
        ],
        ports: |_, _| vec![Port::tcp(port::SSH)],
        ..Component::default()
    }
}
