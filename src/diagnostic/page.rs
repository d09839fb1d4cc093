//! Writes docs/reference/rules.md from the rules.

use strum::VariantArray;

use super::{Level, Rule, Topic};

const INTRODUCTION: &str = "# Rules

Each finding names one of these rules. [Checks](../configure/checks.md) says how to allow a warning. Where a rule has both
severities, it is an error if the setting cannot work anywhere, and a warning if some site or release could make it work.
This page is generated from the source.
";

fn heading_and_lead(topic: Topic) -> (&'static str, &'static str) {
    match topic {
        Topic::Risks => {
            ("Risks that you can accept", "Each is an error unless `allow` names it. No other error can be allowed.")
        }
        Topic::Flags => (
            "Flags",
            "These read the command lines of Kubernetes and etcd in pods and units, and etcd's `ETCD_` variables. They skip a value\n\
             that is unknown until the node runs. A kubelet flag that replaces a field of its settings is judged as that field.",
        ),
        Topic::SettingsFiles => {
            ("Settings files", "These read `kubelet_config`, `containerd_config` and the files that flags name.")
        }
        Topic::Components => ("Files, ports and ranges", "These compare your settings with kubekiln's own."),
        Topic::Host => (
            "The host",
            "These know the accounts and usual units of Flatcar and Fedora CoreOS. Allow a rule if your image has more.",
        ),
        Topic::LaterHarm => {
            ("Settings that harm later", "The program starts with each of these, and the cluster fails later.")
        }
        Topic::UserData => {
            ("User data", "These read what a machine gets, whether kubekiln rendered it or `lint` was given it.")
        }
        Topic::Cluster => ("The cluster", "These compare the parameters with each other."),
        Topic::Heat => ("Heat and Magnum", "These apply to a stack or a driver."),
    }
}

fn row(rule: &Rule) -> String {
    let severity = match rule.level {
        Level::Error | Level::Risk => "error",
        Level::Warning => "warning",
        Level::Either => "both",
    };
    format!("| `{rule}` | {severity} | {} |\n", rule.explanation())
}

fn section(topic: &Topic) -> String {
    let (heading, lead) = heading_and_lead(*topic);
    let rows: String = Rule::all().into_iter().filter(|rule| rule.topic == *topic).map(row).collect();
    format!("\n## {heading}\n\n{lead}\n\n| Rule | Severity | Finds |\n| --- | --- | --- |\n{rows}")
}

#[test]
fn the_page_of_rules_is_up_to_date() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference/rules.md");
    let page = INTRODUCTION.to_owned() + &Topic::VARIANTS.iter().map(section).collect::<String>();
    if std::env::var_os("KUBEKILN_ACCEPT").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == page, "run: KUBEKILN_ACCEPT=1 cargo test page_of_rules");
}

#[test]
fn no_two_rules_share_a_name() {
    let twice = Rule::all().windows(2).find(|pair| pair[0].name == pair[1].name).map(|pair| pair[0].name);
    assert_eq!(twice, None);
}
