//! Makes and renews the certificates that the other components declare.

use super::model::{Component, Facts, Placement, Runner};
use crate::layout::{CERTIFICATE_PLAN, HEAT_PARAMS, PKI_DIRECTORY};

const UNIT: &str = "kubekiln-certificates.service";
const SIGNER: &str = "/opt/kubekiln/signer.sh";

pub fn component() -> Component {
    let by_magnum = |facts: &Facts| facts.cluster.magnum;
    let signs = |facts: &Facts| facts.cluster.magnum || facts.machine.master;
    Component {
        when: |facts| facts.cluster.tls,
        runs_as: Runner::Unit(UNIT),
        files: vec![
            Placement::file("common/heat-params", HEAT_PARAMS).when(by_magnum).secret(),
            Placement::job("common/certificates.sh", "certificates").reads([PKI_DIRECTORY]),
            Placement::file("common/signer-local.sh", SIGNER).when(|facts| !facts.cluster.magnum),
            Placement::file("common/signer-magnum.sh", SIGNER).when(by_magnum),
            Placement::file("common/certificates.plan", CERTIFICATE_PLAN),
            Placement::unit("common/kubekiln-certificates.service", UNIT),
            Placement::unit("common/kubekiln-renew.service", "kubekiln-renew.service").when(signs),
            Placement::unit("common/kubekiln-renew.timer", "kubekiln-renew.timer").when(signs).enabled(),
        ],
        ..Component::default()
    }
}
