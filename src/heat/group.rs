//! The servers that get the same user data: the masters, the default minions, or a pool.

use std::fmt;

use crate::params::{Machine, Params, Role};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Group<'a> {
    pub role: Role,
    pub pool: Option<&'a str>,
}

impl<'a> Group<'a> {
    pub fn all(params: &'a Params) -> impl Iterator<Item = Self> {
        params.groups().map(|model| Self { role: model.role, pool: model.pool() })
    }

    /// `params` may be another reading of the parameters that the group came from.
    pub fn model(self, params: &Params) -> &Machine {
        let of_pool = params.pool_models.iter().find(|model| model.pool() == self.pool);
        of_pool.unwrap_or(params.role_model(self.role))
    }

    /// Such a pool does not follow the stack's `kube_version`.
    pub fn has_own_version(self, params: &Params) -> bool {
        let place = |model: &Machine| model.profile.place(&["kube_version"]).cloned();
        place(self.model(params)) != place(params.role_model(self.role))
    }

    /// How the names of its resources and stack parameters begin, such as `master` or `pool_big_disk`.
    pub fn key(self) -> String {
        self.to_string().replace('-', "_")
    }

    pub fn template(self) -> String {
        format!("kube{self}.yaml")
    }

    /// One of its servers, for messages.
    pub fn member(self) -> String {
        self.pool.map_or_else(|| format!("a {}", self.role), |pool| format!("a minion of the pool `{pool}`"))
    }
}

/// Its name in paths, such as `master` or `pool-big-disk`.
impl fmt::Display for Group<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.pool {
            Some(pool) => write!(f, "pool-{pool}"),
            None => self.role.fmt(f),
        }
    }
}
