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
            let mut endpoints: Vec<_> =
                mirrors.map(|url| Endpoint { url: url.clone(), is_mirror: true, skip_verify: false }).collect();
            let is_insecure = *host == insecure.host;
            let server = if host == "docker.io" { "registry-1.docker.io" } else { host };
            if !is_insecure || insecure.https {
                endpoints.push(Endpoint {
                    url: format!("https://{server}"),
                    is_mirror: false,
                    skip_verify: is_insecure,
                });
            }
            if is_insecure && insecure.http {
                endpoints.push(Endpoint { url: format!("http://{server}"), is_mirror: false, skip_verify: false });
            }
            // TOML refuses a table that is given twice.
            let mut seen = std::collections::HashSet::new();
            endpoints.retain(|endpoint| seen.insert(endpoint.url.clone()));
            Registry {
                host: host.clone(),
                server: format!("{}://{server}", if is_insecure && !insecure.https { "http" } else { "https" }),
                endpoints,
                ca: settings.and_then(|settings| settings.ca.clone()).unwrap_or_default(),
                has_login: settings.is_some_and(|settings| settings.password.is_some()),
            }
        };
        given.keys().chain(only_insecure).map(registry).collect()
    }
}
