//! The variables that a component's program gets.

use crate::components::Name;
use crate::components::model::Setup;
use crate::params::Environment;

/// The flags with which the API server fetches an issuer's keys.
const ISSUER_FLAGS: [&str; 2] = ["oidc-issuer-url", "authentication-config"];

impl Setup<'_> {
    /// Whether kubekiln gives it the proxy, which may have a login. One that only a stack's parameter gives does not count.
    pub fn is_proxied(&self, name: Name) -> bool {
        let line =
            self.part(name).line.as_ref().filter(|_| name == Name::ApiServer && self.facts.given.https_proxy.is_some());
        line.is_some_and(|line| ISSUER_FLAGS.iter().any(|flag| line.get(flag).is_some()))
    }

    /// kubekiln's, and then the user's.
    pub(super) fn environment(&self, name: Name) -> Option<Environment> {
        let given = self.facts.profile.settings.extra_env.of(name.component().program?);
        let mut all = Environment::new();
        if self.is_proxied(name) {
            let [_, proxy] = self.facts.resolver.proxies();
            // It reaches kubelets, pods and etcd by their addresses, which no list of the cluster's has whole.
            let direct = format!("{},0.0.0.0/0,::/0", self.facts.cluster.no_proxy);
            all.extend([("HTTPS_PROXY".to_owned(), proxy), ("NO_PROXY".to_owned(), direct)]);
            // Go prefers the upper case.
            all.retain(|name, _| !given.contains_key(&name.to_lowercase()));
        }
        all.extend(given.clone());
        Some(all)
    }
}
