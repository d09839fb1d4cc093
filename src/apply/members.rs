//! What follows from the members of etcd: whether the cluster can spare a master, for a moment or for good.

use super::fleet::Fleet;
use super::node::Node;
use super::protocol::Member;
use crate::text::joined;

impl Member {
    /// The address in its peer URL.
    pub fn host(&self) -> &str {
        let authority = self.peer_url.split_once("://").map_or("", |(_, rest)| rest);
        authority.rsplit_once(':').map_or(authority, |(host, _)| host).trim_matches(['[', ']'])
    }

    /// The user's flags may give a member another name, and one that has never started has none.
    pub fn is_on(&self, node: &Node) -> bool {
        self.name == node.name || (!node.address.is_empty() && self.host() == node.address)
    }
}

fn voters(members: &[Member]) -> Vec<&Member> {
    members.iter().filter(|member| !member.is_learner).collect()
}

pub fn has_majority(members: &[Member]) -> bool {
    let voters = voters(members);
    voters.iter().filter(|member| member.is_healthy).count() > voters.len() / 2
}

/// The names of the members that are on no master of the parameters or of kubeadm's, and that are not skipped.
pub fn unlisted<'a>(fleet: &'a Fleet, skipped: &[String]) -> Vec<&'a str> {
    let members = fleet.members.iter().flatten();
    let of_kubeadm = || fleet.nodes.iter().filter(|node| node.is_of_kubeadm);
    let is_known = |it: &Member| {
        fleet.masters().chain(&fleet.skipped).chain(of_kubeadm()).any(|node| it.is_on(node))
            || skipped.contains(&it.name)
    };
    members.filter(|member| !is_known(member)).map(|member| member.name.as_str()).collect()
}

fn unhealthy(members: &[&Member]) -> String {
    joined(members.iter().filter(|member| !member.is_healthy).map(|member| &member.name), ", ")
}

fn lacks_api(others: &[&Member], master: &str) -> Option<String> {
    let names = joined(others.iter().map(|member| &member.name), ", ");
    let is_served = others.iter().any(|member| member.serves_api);
    (!is_served).then(|| format!("no API server would be left without {master}: it is not ready on {names}"))
}

/// Why the cluster cannot do without this master now, if it cannot.
pub fn why_needed(members: &[Member], master: &str) -> Option<String> {
    // A learner has no vote, and serves nothing.
    if members.iter().any(|member| member.is_learner && member.name == master) {
        return None;
    }
    let voters = voters(members);
    let others: Vec<&Member> = voters.iter().filter(|member| member.name != master).copied().collect();
    // One or two members have no majority to spare at any time. Their update takes the API away for a moment.
    let needed = (voters.len() / 2 + 1).min(voters.len().saturating_sub(1));
    // Any member could be this master under another name.
    let unsure = usize::from(others.len() == voters.len());
    if voters.is_empty() {
        Some("etcd lists no members".to_owned())
    } else if others.iter().filter(|member| member.is_healthy).count() < needed + unsure {
        Some(format!("etcd has no majority without {master}: it is not healthy on {}", unhealthy(&others)))
    } else {
        lacks_api(&others, master).filter(|_| voters.len() > 1)
    }
}

/// Why this member cannot leave for good, if it cannot.
pub fn why_it_stays(members: &[Member], leaving: &Member) -> Option<String> {
    let name = &leaving.name;
    let others: Vec<&Member> = voters(members).into_iter().filter(|member| member.id != leaving.id).collect();
    if others.is_empty() {
        Some(format!("{name} is the last member of etcd, and has the cluster's only data"))
    } else if !has_majority(members) {
        Some(
            "etcd has no majority, so it can remove no member: bring masters back, or run `kubekiln restore`"
                .to_owned(),
        )
    } else if others.iter().filter(|member| member.is_healthy).count() <= others.len() / 2 {
        Some(format!(
            "etcd would have no majority without {name}: it is not healthy on {}; fix or remove that first",
            unhealthy(&others)
        ))
    } else {
        lacks_api(&others, name)
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// A letter for each member: `h`ealthy, `d`own, with only `e`tcd up, or a `l`earner.
    pub fn members(states: &str) -> Vec<Member> {
        let member = |(index, state): (usize, char)| Member {
            name: index.to_string(),
            id: index.to_string(),
            peer_url: String::new(),
            is_healthy: "he".contains(state),
            serves_api: state == 'h',
            is_learner: state == 'l',
        };
        states.chars().enumerate().map(member).collect()
    }

    #[test]
    fn a_master_is_spare_while_the_others_are_a_majority() {
        for (states, master, expected) in [
            ("hhh", 0, true),
            ("hhd", 0, false),
            ("hhd", 2, true),
            ("hdd", 1, false),
            ("hee", 0, false),
            ("hhhhd", 0, true),
            ("hhhdd", 0, false),
            ("hhhd", 0, false),
            ("hh", 0, true),
            ("hd", 0, false),
            ("d", 0, true),
            ("hhd", 9, false),
            ("hl", 0, true),
            ("hhdl", 3, true),
            ("", 0, false),
        ] {
            assert_eq!(
                why_needed(&members(states), &master.to_string()).is_none(),
                expected,
                "{states} without {master}"
            );
        }
    }

    #[test]
    fn a_member_leaves_only_if_there_is_a_majority_before_and_after() {
        for (states, leaving, expected) in [
            ("hhh", 0, true),
            ("hhd", 2, true),
            ("hhd", 0, false),
            ("hh", 1, true),
            ("hd", 1, false),
            ("he", 0, false),
            ("h", 0, false),
            ("hl", 0, false),
            ("hl", 1, true),
            ("hhhd", 0, true),
            ("hhhdd", 0, false),
            ("hhhdd", 4, true),
        ] {
            let members = members(states);
            assert_eq!(why_it_stays(&members, &members[leaving]).is_none(), expected, "{states} without {leaving}");
        }
    }
}
