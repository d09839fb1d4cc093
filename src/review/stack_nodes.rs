//! The files of a stack's nodes, put together from the fragments in its golden tree.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::format;
use crate::heat::str_replace;
use crate::node::{File, NodeConfig};

const FRAGMENTS: &str = "fragments/";
const ENVIRONMENT: &str = "environment.yaml";

/// The late parameters that hold state, or decide a version step. The others keep their placeholders.
const FILLED_IN: [&str; 3] = ["kube_certs_path", "kube_version", "cluster_uuid"];

/// Each group's files, by the name of its folder of fragments: `master`, `minion` or `pool-NAME`. They are those of a
/// stack with no proxy and no insecure registry, neither of which holds state. Modes and owners are left out.
pub fn groups(stack: &NodeConfig) -> BTreeMap<String, NodeConfig> {
    // A Magnum driver only makes new clusters.
    if stack.file("pyproject.toml").is_some() {
        return BTreeMap::new();
    }
    let late = late_values(stack);
    let mut groups = BTreeMap::<&str, BTreeMap<String, String>>::new();
    for fragment in &stack.files {
        let place = fragment.path.strip_prefix(FRAGMENTS).and_then(|path| path.split_once('/'));
        let Some((group, name)) = place.filter(|(_, name)| !name.contains(".with-")) else { continue };
        let text = fragment.text().unwrap_or_default();
        let files = if name.ends_with(".ign.txt") { of_listing(text) } else { of_cloud_config(name, text) };
        groups.entry(group).or_default().extend(files);
    }
    let file = |(path, text): (String, String)| Rc::new(File::new(path, str_replace(&text, &late), 0o644));
    let config = |files: BTreeMap<_, _>| NodeConfig::new(files.into_iter().map(file).collect(), Rc::default());
    groups.into_iter().map(|(group, files)| (group.to_owned(), config(files))).collect()
}

/// Values by placeholder.
fn late_values(stack: &NodeConfig) -> BTreeMap<String, String> {
    let environment = stack.file(ENVIRONMENT).and_then(|file| super::golden::parse(&file.content).ok());
    let environment: serde_json::Value = environment.unwrap_or_default();
    let value =
        |name: &str| Some((format!("${}", name.to_uppercase()), environment["parameters"][name].as_str()?.to_owned()));
    FILLED_IN.into_iter().filter_map(value).collect()
}

/// The reverse of [`super::listing`], for its files.
fn of_listing(listing: &str) -> Vec<(String, String)> {
    let mut sections: Vec<(&str, String)> = Vec::new();
    for line in listing.split_inclusive('\n') {
        match (line.strip_prefix("==> ").and_then(|rest| rest.strip_suffix(") <==\n")), sections.last_mut()) {
            (Some(heading), _) => sections.push((heading, String::new())),
            (None, Some((_, text))) => text.push_str(line),
            (None, None) => {}
        }
    }
    let file = |(heading, text): (&str, String)| {
        let (path, _) = heading.rsplit_once(" (")?;
        let text = text.strip_suffix('\n').unwrap_or(&text);
        Some((path.to_owned(), text.strip_suffix("\n\\ No newline at end of file\n").unwrap_or(text).to_owned()))
    };
    sections.into_iter().filter_map(file).collect()
}

fn of_cloud_config(name: &str, text: &str) -> Vec<(String, String)> {
    let files = format::read(name, text.as_bytes()).map(|data| data.config.files).unwrap_or_default();
    files.iter().filter_map(|file| Some((file.path.clone(), file.text()?.to_owned()))).collect()
}
