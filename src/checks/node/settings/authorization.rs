//! The API server's `AuthorizationConfiguration`. Its CEL expressions are not compiled.

use super::field::{Field, UNLIMITED, refuse_repeats};
use super::names;
use super::reader::FieldReader;
use super::schema::Decoder;
use crate::go::SECOND;

const TYPES: [&str; 6] = ["Node", "RBAC", "Webhook", "ABAC", "AlwaysAllow", "AlwaysDeny"];

pub fn check(root: &Field, reader: &FieldReader) {
    if !reader.decode(root, "AuthorizationConfiguration", Decoder::Strict) {
        return;
    }
    let authorizers = root.get("authorizers").require().items();
    let is_webhook = |authorizer: &Field| authorizer.get("type").text() == Some("Webhook");
    for authorizer in &authorizers {
        let [kind, name, settings] = ["type", "name", "webhook"].map(|key| authorizer.get(key));
        kind.require().choose(&TYPES);
        names::subdomain(name.require());
        if is_webhook(authorizer) {
            kind.need(&settings);
            if settings.is_set() {
                webhook(&settings);
            }
        } else if settings.is_given() {
            settings.refuse_with(&[&kind], "is only for `type: Webhook`", "remove it");
        } else if let Some(kind) = kind.text().filter(|kind| TYPES.contains(kind)) {
            name.choose(&[&kind.to_lowercase()]);
        }
    }
    refuse_repeats(authorizers.iter().map(|one| one.get("name")));
    refuse_repeats(authorizers.iter().filter(|one| !is_webhook(one)).map(|one| one.get("type")));
}

fn webhook(webhook: &Field) {
    webhook.get("timeout").require().lasts(1..=30 * SECOND, "use more than 0s, and up to 30s");
    for key in ["authorizedTTL", "unauthorizedTTL"] {
        webhook.get(key).lasts(0..=UNLIMITED, "use 0s or more");
    }
    webhook.get("subjectAccessReviewVersion").require().choose(&["v1", "v1beta1"]);
    webhook.get("failurePolicy").require().choose(&["NoOpinion", "Deny"]);

    let conditions = webhook.get("matchConditions");
    let version = webhook.get("matchConditionSubjectAccessReviewVersion");
    version.choose(&["v1"]);
    conditions.need(&version);
    conditions.items().iter().for_each(|condition| _ = condition.get("expression").require());
    refuse_repeats(conditions.items().iter().map(|condition| condition.get("expression")));

    let kind = webhook.at("connectionInfo.type");
    let file = webhook.at("connectionInfo.kubeConfigFile");
    // The format has `InClusterConfig` too, but the API server does not take it.
    kind.require().choose(&["KubeConfigFile"]);
    file.require().expect("an absolute path", "begin it with `/`", |text| text.starts_with('/'));
}
