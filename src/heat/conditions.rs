//! Whether a late value is set can change which files a node gets. Such files are rendered once for each case, and a
//! Heat condition picks among them.

use crate::components::Name;

/// A set of the conditions that hold. It has one bit for each, so that it can index a list of renders.
pub type Variant = usize;
pub const NONE_SET: Variant = 0;
pub const ALL_SET: Variant = (1 << Condition::ALL.len()) - 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    InsecureRegistry,
    Proxy,
    NoProxy,
}

impl Condition {
    pub const ALL: [Self; 3] = [Self::InsecureRegistry, Self::Proxy, Self::NoProxy];

    fn name(self) -> &'static str {
        match self {
            Self::InsecureRegistry => "insecure_registry",
            Self::Proxy => "proxy",
            Self::NoProxy => "no_proxy",
        }
    }

    pub fn name_in_heat(self) -> String {
        format!("has_{}", self.name())
    }

    /// The name of a fragment's variant for this condition, such as `kubelet.with-insecure-registry`.
    pub fn qualify(self, fragment: &str) -> String {
        // The proxy's own files exist only with a proxy, so their name need not say so.
        if self == Self::Proxy && fragment == Name::HttpProxy.fragment() {
            return fragment.to_owned();
        }
        format!("{fragment}.with-{}", self.name().replace('_', "-"))
    }

    /// The condition holds if any of these is set.
    pub fn parameters(self) -> &'static [&'static str] {
        match self {
            Self::InsecureRegistry => &["insecure_registry_url"],
            Self::Proxy => &["http_proxy", "https_proxy"],
            Self::NoProxy => &["no_proxy"],
        }
    }

    pub fn of_parameter(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|condition| condition.parameters().contains(&name))
    }

    /// The conditions that hold if these parameters are set.
    pub fn holding(is_set: impl Fn(&str) -> bool) -> Variant {
        let holds = |condition: &Self| condition.parameters().iter().any(|name| is_set(name));
        Self::ALL.into_iter().filter(holds).fold(NONE_SET, |variant, held| held.added_to(variant))
    }

    pub fn added_to(self, variant: Variant) -> Variant {
        variant | 1 << self as usize
    }

    pub fn holds_in(self, variant: Variant) -> bool {
        self.added_to(variant) == variant
    }
}

/// `variant` with each combination of the `undecided` conditions added.
pub fn completions(variant: Variant, undecided: &[Condition]) -> Vec<Variant> {
    let Some((first, rest)) = undecided.split_first() else { return vec![variant] };
    [completions(variant, rest), completions(first.added_to(variant), rest)].concat()
}

/// `first`, and then the others, those that differ least from it first.
pub fn every_variant(first: Variant) -> impl Iterator<Item = Variant> {
    let mut all = Vec::from_iter(NONE_SET..=ALL_SET);
    all.sort_by_key(|variant| (variant ^ first).count_ones());
    all.into_iter()
}
