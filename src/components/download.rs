//! Installs the programs that do not come in images: the kubelet, kubectl and the CNI plugins.

use serde::Serialize;

use super::model::{Component, Facts, Placement, Runner};
use crate::layout::DOWNLOADS;

const UNIT: &str = "kubekiln-download.service";

pub fn component() -> Component {
    Component {
        when: Facts::current,
        runs_as: Runner::Unit(UNIT),
        files: vec![
            Placement::file("current/downloads", DOWNLOADS),
            Placement::file("current/checksums", "/etc/kubekiln/checksums"),
            Placement::job("current/download.sh", "download"),
            Placement::unit("current/kubekiln-download.service", UNIT),
        ],
        ..Component::default()
    }
}

#[derive(Default, Serialize)]
pub struct Download {
    pub program: &'static str,
    pub name: String,
    pub url: String,
    #[serde(skip)]
    pub upstream: String,
}

pub fn downloads(facts: &Facts) -> Vec<Download> {
    if facts.cluster.classic {
        return Vec::new();
    }
    let arch = &facts.profile.settings.arch;
    let version = &facts.machine.kube_version;
    let cni = &facts.given.cni_plugins_version;
    let download = |program, version: &str, path: String| Download {
        program,
        name: format!("{program}-{version}-{arch}"),
        url: format!("{}/{path}", facts.given.download_mirror.as_deref().unwrap_or("https:/")),
        upstream: format!("https://{path}"),
    };
    let binary =
        |program| download(program, version, format!("dl.k8s.io/release/{version}/bin/linux/{arch}/{program}"));
    let plugins =
        format!("github.com/containernetworking/plugins/releases/download/{cni}/cni-plugins-linux-{arch}-{cni}.tgz");
    // The kubelet comes last: while it is missing its unit restarts, and each restart runs a failed download again.
    vec![binary("kubectl"), download("cni-plugins", cni, plugins), binary("kubelet")]
}
