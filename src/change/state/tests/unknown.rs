//! Secrets, and files that cannot be read.

use super::*;
use crate::layout::{CONTAINERD_CONFIG, KUBELET_CONFIG};
use crate::secret_scan::PLACEHOLDER;

const ETCD_POD: &str = "/etc/kubernetes/manifests/etcd.yaml";
const AT_REST: &str = "/etc/own/at-rest.yaml";

fn with_own_key(letter: &str) -> String {
    format!(
        "extra_args: {{apiserver: {{encryption-provider-config: {AT_REST}}}}}
files:
  {AT_REST}:
    mode: '0600'
    content: |
      apiVersion: apiserver.config.k8s.io/v1
      kind: EncryptionConfiguration
      resources:
      - resources:
        - secrets
        providers:
        - aescbc:
            keys:
            - name: one
              secret: {}=
",
        letter.repeat(43)
    )
}

#[test]
fn a_file_that_changes_and_cannot_be_read_gets_a_note() {
    let [new, _] = render(&[]);
    for path in [ETCD_POD, KUBELET_CONFIG, CONTAINERD_CONFIG, "/etc/systemd/system/kubelet.service"] {
        for text in [PLACEHOLDER, "<unread 1234>"] {
            let findings = judge(&edited(&new, path, |_| format!("{text}\n")), &new);
            assert!(
                matches!(&findings[..], [it] if it.setting == path && matches!(it.outcome, Outcome::Note(_))),
                "{findings:?}"
            );
        }
    }
}

#[test]
fn what_can_be_read_beside_it_is_still_judged() {
    let [old, _] = render(&[]);
    let [new, _] = render(&["extra_args: {kubelet: {node-ip: 10.0.9.9}}"]);
    assert_eq!(kinds(&[edited(&old, KUBELET_CONFIG, |_| "<unread>".to_owned())], &[new]), "note refused");
}

#[test]
fn a_concealed_value_gets_a_note() {
    let [new, _] = render(&[]);
    let old = edited(&new, ETCD_POD, |text| text.replace("--name=master-0", &format!("--name={PLACEHOLDER}")));
    assert_eq!(kinds(&[old], &[new]), "note");
}

#[test]
fn a_program_that_the_node_lacks_has_no_state() {
    let new = render(&["extra_args: {etcd: {force-new-cluster: true}, kubelet: {root-dir: /var/lib/other}}"]);
    assert_eq!(kinds(&Cluster::default(), &new), "");
}

#[test]
fn another_secret_under_a_keys_name_is_refused_and_quoted_nowhere() {
    let [[old, _], [new, _]] = ["A", "E"].map(|letter| render(&[&with_own_key(letter)]));
    assert!(files(&new).iter().any(|path| path == AT_REST));
    let said = format!("{:?} {:?}", judge(&old, &new), guards(&new));
    assert!(said.contains("Refused") && !said.contains("AAAA") && !said.contains("EEEE"), "{said}");
    assert_eq!(kinds(&[edited(&old, AT_REST, |_| PLACEHOLDER.to_owned())], &[new]), "note");
}

#[test]
fn a_guard_leaves_out_a_password_in_a_url() {
    let [new, _] =
        render(&["extra_args: {apiserver: {etcd-servers: 'https://user:hunter2hunter2@etcd.example:2379'}}"]);
    assert!(!format!("{:?}", guards(&new)).contains("hunter2"));
    assert_eq!(failing(guards(&new), &new), [""; 0]);
}

#[test]
fn guards_are_few_and_short() {
    let [master, minion] = render(&[]).map(|config| guards(&config));
    let length = |guards: &[Guard]| guards.iter().map(|it| it.extract.len() + it.allowed.len()).sum::<usize>();
    assert_eq!((master.len(), minion.len()), (7, 3));
    assert!(length(&minion) < 1600 && length(&master) < 6000, "{master:#?} {minion:#?}");
}
