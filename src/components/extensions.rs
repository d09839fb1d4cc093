//! Flatcar's system extensions. It fetches those of its release itself, and a unit fetches the user's own.

use serde::Serialize;

use super::model::{Component, Effect, Facts, Items, Placement, Runner, Setup, only};

const UNIT: &str = "kubekiln-extensions.service";

pub fn component() -> Component {
    let has_own = |facts: &Facts| !own(facts).is_empty();
    Component {
        when: |facts| !facts.profile.settings.system_extensions.is_empty(),
        runs_as: Runner::Unit(UNIT),
        files: vec![
            // Users wrote this file themselves before it had a parameter.
            Placement::file("current/enabled-sysext.conf", "/etc/flatcar/enabled-sysext.conf")
                .for_each(|setup| only(&of_release(&setup.facts)))
                .sharing_path(),
            // Programs that run from an extension keep its old version.
            Placement::file("current/extensions", "/etc/kubekiln/extensions")
                .for_each(list)
                .takes([Effect::unit(UNIT), Effect::Reboot]),
            Placement::job("current/extensions.sh", "extensions").when(has_own),
            Placement::unit("current/kubekiln-extensions.service", UNIT).when(has_own).enabled(),
        ],
        ..Component::default()
    }
}

#[derive(Serialize)]
pub struct OwnExtension<'a> {
    name: &'a str,
    sha256: &'a str,
    /// What the node asks for.
    pub url: String,
    pub upstream: &'a str,
}

pub fn own<'f>(facts: &'f Facts) -> Vec<OwnExtension<'f>> {
    let mut all = Vec::new();
    for (name, extension) in &facts.profile.settings.system_extensions {
        let (Some(upstream), Some(sha256)) = (&extension.url, &extension.sha256) else { continue };
        let url = match (&facts.given.download_mirror, upstream.split_once("://")) {
            (Some(mirror), Some((_, path))) if !crate::layout::is_within(upstream, mirror) => {
                format!("{mirror}/{path}")
            }
            _ => upstream.clone(),
        };
        all.push(OwnExtension { name, sha256, url, upstream });
    }
    all
}

fn list(setup: &Setup) -> Items {
    only(&own(&setup.facts))
}

fn of_release<'f>(facts: &'f Facts) -> Vec<&'f str> {
    let all = facts.profile.settings.system_extensions.iter();
    all.filter(|(_, extension)| extension.url.is_none()).map(|(name, _)| name.as_str()).collect()
}

/// Where Flatcar fetches each extension of its release, and the upstream. Only the node knows its version for sure.
pub fn release_urls(facts: &Facts) -> Vec<(String, String)> {
    const UPSTREAM: &str = "https://update.release.flatcar-linux.net";
    let settings = &facts.profile.settings;
    let mut arguments = settings.kernel_arguments.iter();
    let server = arguments.find_map(|it| it.strip_prefix("flatcar.release_file_server_url=")).unwrap_or(UPSTREAM);
    let version = facts.given.netboot.os_version.as_deref().filter(|it| *it != "current").unwrap_or("VERSION");
    let url = |server: &str, name: &str| format!("{server}/{}-usr/{version}/flatcar-{name}.gz", settings.arch);
    of_release(facts).into_iter().map(|name| (url(server, name), url(UPSTREAM, name))).collect()
}
