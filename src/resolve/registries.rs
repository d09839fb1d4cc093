//! How the container runtime reaches each registry.

use super::{Endpoint, InsecureRegistry, Registry, Resolver};

impl Resolver<'_> {
    pub(super) fn insecure_registry(&self) -> InsecureRegistry {
        let url = self.text("insecure_registry_url");
        let (scheme, host) = url.split_once("://").unwrap_or(("", &url));
        InsecureRegistry {
            host: host.to_owned(),
            http: !url.is_empty() && scheme != "https",
            https: !url.is_empty() && scheme != "http",
        }
    }

    pub(super) fn registries(&self) -> Vec<Registry> {
        let given = &self.params.cluster.registries;
        let insecure = &self.cluster.insecure_registry;
        let only_insecure = Some(&insecure.host).filter(|host| !host.is_empty() && !given.contains_key(*host));
        let registry = |host: &String| {
            let settings = given.get(host);
            let mirrors = settings.iter().flat_map(|settings| &settings.mirrors);
            let has_ca = |host: &&str| given.get(*host).is_some_and(|settings| settings.ca.is_some());
            let has_login = |host: &&str| given.get(*host).is_some_and(|settings| settings.password.is_some());
            let mirror = |url: &String| {
                let parts: Vec<&str> = url.split('/').skip(2).collect();
                let own_host = parts.first().copied().unwrap_or_default();
                Endpoint {
                    url: url.clone(),
                    is_mirror: true,
                    skip_verify: own_host == insecure.host && url.starts_with("https:"),
                    has_api_path: parts.iter().rev().skip(1).any(|part| *part == "v2"),
                    ca_of: [own_host, host].into_iter().find(has_ca).unwrap_or_default().to_owned(),
                    login_of: Some(own_host).filter(has_login).unwrap_or_default().to_owned(),
                }
            };
            let mut endpoints: Vec<_> = mirrors.map(mirror).collect();
            let is_insecure = *host == insecure.host;
            let server = if host == "docker.io" { "registry-1.docker.io" } else { host };
            let itself = |scheme: &str| Endpoint {
                url: format!("{scheme}://{server}"),
                skip_verify: is_insecure && scheme == "https",
                ca_of: Some(host.as_str()).filter(has_ca).unwrap_or_default().to_owned(),
                ..Endpoint::default()
            };
            endpoints.extend((!is_insecure || insecure.https).then(|| itself("https")));
            endpoints.extend((is_insecure && insecure.http).then(|| itself("http")));
            // TOML refuses a table that is given twice.
            let mut seen = std::collections::HashSet::new();
            endpoints.retain(|endpoint| seen.insert(endpoint.url.clone()));
            Registry {
                host: host.clone(),
                server: format!("{}://{server}", if is_insecure && !insecure.https { "http" } else { "https" }),
                endpoints,
                ca: settings.and_then(|settings| settings.ca.clone()).unwrap_or_default(),
                has_login: has_login(&host.as_str()),
            }
        };
        given.keys().chain(only_insecure).map(registry).collect()
    }
}
