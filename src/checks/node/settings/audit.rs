//! The API server's audit policy.

use super::field::Field;
use super::names;
use super::reader::FieldReader;
use super::schema::Decoder;
use crate::document::Node;

const LEVELS: [&str; 4] = ["None", "Metadata", "Request", "RequestResponse"];
const STAGES: [&str; 4] = ["RequestReceived", "ResponseStarted", "ResponseComplete", "Panic"];

pub fn check(policy: &Field, reader: &FieldReader) {
    // The API server assumes a `kind` that is missing.
    let mut completed = policy.node.cloned();
    if let Some(node) = completed.as_mut().filter(|node| node.get("kind").is_none()) {
        node.insert("kind", Node::scalar("Policy", node.origin.clone()));
    }
    let Some(policy) = completed.as_ref().map(|node| policy.other_root(node)) else { return };
    if !reader.decode(&policy, "Policy", Decoder::Lenient) {
        return;
    }
    stages(&policy);
    for rule in policy.get("rules").require().items() {
        rule.get("level").require().choose(&LEVELS);
        stages(&rule);
        let urls = rule.get("nonResourceURLs");
        urls.exclude(&rule.get("resources"));
        urls.exclude(&rule.get("namespaces"));
        for url in urls.items() {
            url.require().expect("a valid path", "begin it with `/`, and use `*` only at its end", |text| {
                text == "*" || text.starts_with('/') && !text.strip_suffix('*').unwrap_or(text).contains('*')
            });
        }
        for resources in rule.get("resources").items() {
            let help = "write a group with no version, such as `apps`, or \"\" for the core group";
            resources.get("group").expect("an API group", help, names::is_subdomain);
            resources.get("resourceNames").need(&resources.get("resources"));
        }
    }
}

fn stages(holder: &Field) {
    holder.get("omitStages").items().iter().for_each(|stage| stage.require().choose(&STAGES));
}
