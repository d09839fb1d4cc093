use super::*;
use crate::text::overlay_json;

/// `members` has a word for each, such as `kube_minions.0`. After a `!`, its server was never made, and after a `?`
/// it is of an older release.
fn live(members: &str, parameters: Value) -> Live {
    let resource = |stack: &str, name: &str, status: &str| json!({"stack_name": stack, "resource_name": name, "physical_resource_id": format!("{stack}/{name}"), "resource_status": status});
    let mut resources = vec![resource("s-1", "api_lb", "CREATE_COMPLETE")];
    for word in members.split_whitespace() {
        let (group, index) = word.trim_end_matches(['!', '?']).split_once('.').unwrap();
        let status = if word.ends_with('!') { "CREATE_FAILED" } else { "CREATE_COMPLETE" };
        let member = format!("s-1-{group}-abc-{index}-def");
        resources.extend([resource("s-1", group, status), resource(&format!("s-1-{group}-abc"), index, status)]);
        resources.push(resource(&member, if group == "kube_masters" { "kube-master" } else { "kube-minion" }, status));
        resources.extend((!word.ends_with('?')).then(|| resource(&member, "made_from", "CREATE_COMPLETE")));
    }
    let mut all =
        json!({"node_name_prefix": "c", "master_flavor": "small", "number_of_minions": "+2", "applied_files": "1-2"});
    overlay_json(&mut all, &parameters);
    Live::new(&json!({"stack_name": "s-1", "stack_status": "UPDATE_COMPLETE", "parameters": all}), &resources.into())
}

fn plan(live: &Live, changes: Value) -> Plan {
    let mut values = json!({
        "node_name_prefix": "c", "master_flavor": "small", "number_of_masters": 1, "number_of_minions": 2, "minions_to_remove": [],
    });
    overlay_json(&mut values, &changes);
    Plan::new(live, &serde_json::from_value(values).unwrap(), "1-")
}

fn summary(plan: &Plan) -> String {
    if let Some(objection) = plan.objections.first() {
        return objection.clone();
    }
    let servers =
        plan.comers.iter().map(|it| format!("+{it}")).chain(plan.goers.iter().map(|it| format!("-{}", it.name)));
    format!("{} in {}", joined(servers, " "), plan.first.len() + usize::from(plan.last.is_some()))
}

const PAIR: &str = "kube_masters.0 kube_minions.0 kube_minions.1";

#[test]
fn servers_come_and_go_as_the_parameters_say() {
    let pool = json!({"pool_big_gpu_count": 1, "pool_big_gpu_minions_to_remove": []});
    for (changes, expected) in [
        (json!({}), " in 0"),
        (json!({"number_of_minions": 3}), "+c-minion-2 in 1"),
        (json!({"number_of_minions": 1}), "-c-minion-1 in 1"),
        (json!({"number_of_minions": 1, "minions_to_remove": ["0"]}), "-c-minion-0 in 1"),
        (json!({"minions_to_remove": ["s-1-kube_minions-abc-0-def/kube-minion"]}), "+c-minion-2 -c-minion-0 in 2"),
        (json!({"number_of_masters": 3}), "+c-master-1 +c-master-2 in 1"),
        (json!({"master_flavor": "big"}), " in 1"),
        (pool, "+c-big-gpu-0 in 1"),
        (json!({"number_of_minions": 1, "minions_to_remove": ["7"]}), "`minions_to_remove` has 7, which is no minion"),
        (json!({"node_name_prefix": "other"}), "the stack s-1 is of the cluster `c`"),
    ] {
        let found = summary(&plan(&live(PAIR, json!({})), changes));
        assert!(found.starts_with(expected), "{found}");
    }
    assert_eq!(
        summary(&plan(&Live::default(), json!({"minions_to_remove": ["0"]}))),
        "+c-master-0 +c-minion-1 +c-minion-2 in 1"
    );
}

#[test]
fn no_server_goes_that_was_not_named_or_counted_out() {
    let scaled = live(PAIR, json!({"number_of_minions": "2"}));
    assert!(summary(&plan(&scaled, json!({"number_of_minions": 1}))).contains("the stack was scaled to 2"));
    assert_eq!(
        summary(&plan(&scaled, json!({"number_of_minions": 1, "minions_to_remove": ["1"]}))),
        "-c-minion-1 in 1"
    );
    let three = live("kube_masters.0 kube_masters.1 kube_masters.2", json!({}));
    assert!(summary(&plan(&three, json!({}))).contains("cannot lose one"));
    let with_pool = live(&format!("{PAIR} pool_old.0"), json!({"pool_old_count": "+1"}));
    assert_eq!(summary(&plan(&with_pool, json!({}))), "-c-old-0 in 1");
    assert!(summary(&plan(&with_pool, json!({"number_of_minions": 3}))).contains("keep the pool with `count: 0`"));
}

#[test]
fn an_index_that_was_removed_is_not_used_again() {
    let mut live = live(PAIR, json!({}));
    live.retired.insert(Group("kube_minions".to_owned()), [2].into());
    assert_eq!(summary(&plan(&live, json!({"number_of_minions": 3, "minions_to_remove": ["2"]}))), "+c-minion-3 in 1");
}

#[test]
fn a_new_flavor_waits_until_every_server_remembers_its_own() {
    let plan = plan(&live(&format!("{PAIR}?"), json!({})), json!({"master_flavor": "big", "number_of_minions": 3}));
    let [first] = &plan.first[..] else { panic!() };
    assert_eq!(
        (&first.parameters["master_flavor"], &first.parameters["number_of_minions"]),
        (&json!("small"), &json!(2))
    );
    assert!(!first.is_open && plan.last.unwrap().is_open);
}

#[test]
fn a_server_that_nova_never_made_is_cleared_away_and_made_again() {
    let plan = plan(&live(&format!("{PAIR}!"), json!({})), json!({}));
    assert_eq!(summary(&plan), "+c-minion-1 in 2");
    assert_eq!((&plan.first[0].parameters[VACANT], plan.first[0].retried.len()), (&json!(["c-minion-1"]), 0));
}
