//! The requests for certificates that the masters have just refused. A machine with no Node shows nowhere else.

use anyhow::Result;
use indexmap::IndexMap;
use serde_json::Value;

use crate::apply::api::{items, text};
use crate::apply::fleet::Fleet;
use crate::apply::problem::Problem;

const REQUESTS: &str = "/apis/certificates.k8s.io/v1/certificatesigningrequests";
/// A machine that is refused asks again well within this.
const RECENT: time::Duration = time::Duration::minutes(2);
/// A kubelet that gets no answer asks again within this.
const RECENT_UNANSWERED: time::Duration = time::Duration::minutes(6);

#[derive(PartialEq, Eq, Hash)]
enum Asking {
    ToJoin(String),
    ToServe(String),
    WithNoTicket,
}

/// What to do about a reason of `templates/current/approver.sh`.
pub fn fix(name: &str, reason: &str) -> String {
    let says = |words: &[&str]| words.iter().any(|word| reason.contains(word));
    if says(&["was removed", "is on record as", "at another address"]) {
        format!("if this machine is to have the name, run `kubekiln remove --node {name} --free-name`")
    } else if says(&["bundle"]) {
        "run `kubekiln apply`, and boot new machines from configs that are rendered with today's bundle".to_owned()
    } else if says(&["does not answer at"]) {
        "let the masters reach the kubelet's port on it".to_owned()
    } else {
        "see \"What the masters refuse\" in docs/secure/access.md".to_owned()
    }
}

/// As the API writes times, which sort as text.
fn ago(span: time::Duration) -> String {
    let then = time::UtcDateTime::now() - span;
    format!("{}T{:02}:{:02}:{:02}Z", then.date(), then.hour(), then.minute(), then.second())
}

/// When it was made, what it asks, and the reason if it was refused.
fn outcome(request: &Value) -> Option<(String, Asking, Option<String>)> {
    let made = text(&request["metadata"]["creationTimestamp"]).to_owned();
    let (user, verdict) = (text(&request["spec"]["username"]), items(&request["status"]["conditions"]).next());
    let asking = match (request["metadata"]["annotations"]["kubekiln.io/join"].as_str(), verdict) {
        (Some(join), Some(_)) => Asking::ToJoin(join.split(' ').next()?.to_owned()),
        (None, Some(_)) if request["spec"]["signerName"] == "kubernetes.io/kubelet-serving" => {
            Asking::ToServe(user.strip_prefix("system:node:")?.to_owned())
        }
        (None, None) if user.starts_with("system:bootstrap:") && made > ago(RECENT_UNANSWERED) => {
            return Some((made, Asking::WithNoTicket, Some(String::new())));
        }
        _ => return None,
    };
    let reason = verdict.filter(|it| it["type"] == "Denied").map(|it| text(&it["message"]).to_owned());
    (made > ago(RECENT)).then_some((made, asking, reason))
}

pub fn problems(fleet: &Fleet) -> Result<Vec<Problem>> {
    let mut outcomes = fleet.cluster.list(REQUESTS, None, outcome)?;
    outcomes.sort_by_key(|(made, _, reason)| (made.clone(), reason.is_none()));
    let latest: IndexMap<_, _> = outcomes.into_iter().map(|(_, asking, reason)| (asking, reason)).collect();
    let is_told = |name: &str, reason: &str| {
        fleet.chosen().any(|node| node.name == name && node.problems.iter().any(|it| it.cause.contains(reason)))
    };
    let problem = |(asking, reason): (Asking, Option<String>)| match (asking, reason?) {
        (Asking::ToJoin(name), reason) if is_told(&name, &reason) => None,
        (Asking::ToJoin(name), reason) => {
            let fix = fix(&fleet.cluster.ssh.for_people(&name), &reason);
            Some(Problem::new(format!("a machine asks to join as {name}, and is refused: {reason}"), fix))
        }
        (Asking::ToServe(name), reason) => Some(Problem::new(
            format!("the kubelet of {name} gets no serving certificate: {reason}"),
            "see \"What the masters refuse\" in docs/secure/access.md",
        )),
        (Asking::WithNoTicket, _) => Some(Problem::new(
            "a machine asks to join with the token alone, as one from kubekiln 0.2.0 does",
            "boot it from a config that is rendered today; under Heat, run `kubekiln apply --stack` first",
        )),
    };
    Ok(latest.into_iter().filter_map(problem).collect())
}
