//! A stand-in for ssh that plays the nodes. Each answers the probe from the files that kubekiln rendered for it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::common::{Folder, Run};

pub const CLUSTER: &str = "\
kube_version: v1.34.3
api_address: 10.0.0.5
pools: {gpu: {}}
nodes:
  web-0: {role: minion, ip: 10.0.0.20}
  web-1: {role: minion, ip: 10.0.0.21}
  master-0: {role: master, ip: 10.0.0.10}
  master-1: {role: master, ip: 10.0.0.11}
  master-2: {role: master, ip: 10.0.0.12}
";

/// Each machine's name, the config that it booted from, and the end of its address.
pub const MACHINES: [(&str, &str, u8); 6] = [
    ("master-0", "master-0", 10),
    ("master-1", "master-1", 11),
    ("master-2", "master-2", 12),
    ("web-0", "web-0", 20),
    ("web-1", "web-1", 21),
    ("found", "gpu", 30),
];

/// A node answers from the first of the files `ADDRESS.any`, `ADDRESS.QUESTION` and `any.QUESTION`, which are shell.
/// What changes something is logged, and so is every call.
const SSH: &str = r##"
address=${1#core@}
test "$2 $3 $4 $5" = 'sudo bash -s --' || exit 9
question=$6
cat >"$address.stdin"
call=$(tail -n 1 "$address.stdin")
case $call in
  *"'GET'"*kubekiln-nodes*) question=records ;;
  *"'PATCH'"*kubekiln-nodes*) question=record && echo "$call" >>recorded ;;
  *"'GET'"*certificatesigningrequests*) question=requests ;;
  *"'GET'"*/nodes*) question=nodes ;;
  *"'GET'"*) question=get ;;
  *"'DELETE'"*) question=delete ;;
  *"'PATCH'"*kubekiln.io/given*) question=mark ;;
  *"'PATCH'"*'"unschedulable":true'*) question=cordon ;;
  *"'PATCH'"*) question=uncordon ;;
  "'turn'"*" '0' "*) question=release ;;
esac
echo "$question $address" >>calls
case $question in update) echo "${address##*.}" >>log && cp "$address.stdin" "$address.sent" ;; esac
case $question in *cordon | drain | mark | record | drop_member | leave | delete) echo "$question" >>log ;; esac
fact() { echo "#kubekiln $*"; }
for answer in "$address.any" "$address.$question" "any.$question"; do test ! -e "$answer" || { . "./$answer"; exit; }; done
case $question in
  probe) cat "$address.facts" ;;
  health) fact seen system flatcar 1; fact seen api; cat "$address.facts" ;;
  get) for word in $call; do case $word in \'/*) fact api 200 ;; esac; done ;;
  prepare) fact prepared ;;
  update) fact began; fact updated ;;
  check_in) fact rebooted ;;
  nodes | records | requests) fact api "$(cat $question.json)"; fact api 200 ;;
  *cordon | mark | record | delete) fact api 200 ;;
  members) for it in 0 1 2; do fact member master-$it up up $it; done ;;
esac
"##;

pub struct Cluster(pub Folder);

impl std::ops::Deref for Cluster {
    type Target = Folder;

    fn deref(&self) -> &Folder {
        &self.0
    }
}

impl Cluster {
    /// Its machines have booted from the parameters with `options`, such as `--set`.
    pub fn booted_with(options: &str) -> Self {
        let cluster = Self(Folder::with_cluster(CLUSTER));
        cluster.write("ssh", SSH);
        cluster.boot(options, &MACHINES.map(|(name, ..)| name));
        cluster.list(|_| {});
        cluster.record(&[]).write("requests.json", "{}");
        cluster
    }

    /// Every node has to restart its kubelet.
    pub fn outdated() -> Self {
        Self::booted_with("--set extra_args.kubelet.v=9")
    }

    pub fn boot(&self, options: &str, names: &[&str]) {
        let machines = MACHINES.into_iter().filter(|(name, ..)| names.contains(name));
        self.boot_each(options, machines.map(|(_, config, end)| (config, end)).collect());
    }

    /// The machine whose address ends in `end`, from any config.
    pub fn boot_as(&self, options: &str, config: &str, end: u8) {
        self.boot_each(options, vec![(config, end)]);
    }

    fn boot_each(&self, options: &str, machines: Vec<(&str, u8)>) {
        let tree = self.tree(&format!("cluster.yaml {options}"));
        for (config, end) in machines {
            let mut facts = Vec::new();
            for (path, file) in tree.0.iter().filter_map(|(path, file)| Some((path.strip_prefix(config)?, file))) {
                let digest: String = Sha256::digest(&file.bytes).iter().map(|byte| format!("{byte:02x}")).collect();
                facts.push(format!("file {digest} {:o} 0 root 0 root {path}", file.mode));
                facts.push(format!("text {} {path}", STANDARD.encode(&file.bytes)));
                let lines =
                    str::from_utf8(&file.bytes).unwrap().lines().filter(|_| path.starts_with("/etc/kubekiln/owned"));
                facts.extend(lines.filter_map(|line| Some(format!("unit {} enabled", line.strip_prefix("enabled ")?))));
            }
            self.write(
                &format!("10.0.0.{end}.registration"),
                &tree.0[&format!("{config}/etc/kubekiln/registration.env")].bytes,
            );
            facts.extend(["live", "has-certificates", "probed digest"].map(str::to_owned));
            self.write(
                &format!("10.0.0.{end}.facts"),
                facts.iter().map(|it| format!("#kubekiln {it}\n")).collect::<String>(),
            );
        }
    }

    /// Sets what the API lists, after `edit` has had each node.
    pub fn list(&self, edit: impl Fn(&mut Value)) {
        let node = |(name, _, end): (&str, &str, u8)| {
            let addresses = json!([{"type": "InternalIP", "address": format!("10.0.0.{end}")}]);
            let status = json!({"addresses": addresses, "nodeInfo": {"kubeletVersion": "v1.34.3"}, "conditions": [{"type": "Ready", "status": "True"}],
                "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}}});
            let mut node = json!({"metadata": {"name": name}, "status": status});
            let flags = self.read(&format!("10.0.0.{end}.registration"));
            let labels = flags.split([' ', '"', '\'']).find_map(|flag| flag.strip_prefix("--node-labels=")).unwrap();
            for (key, value) in labels.split(',').filter_map(|label| label.split_once('=')) {
                node["metadata"]["labels"][key] = json!(value);
            }
            if name.starts_with("master") {
                node["spec"]["taints"] =
                    json!([{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}]);
            }
            edit(&mut node);
            node
        };
        self.write("nodes.json", json!({"items": MACHINES.map(node)}).to_string());
    }

    /// Sets the masters' records to what the machines joined as, with `others` over that.
    pub fn record(&self, others: &[(&str, &str)]) -> &Self {
        let mut data = json!({"web-0": "node:web-0 - 10.0.0.20", "web-1": "node:web-1 - 10.0.0.21", "found": "config:gpu gpu 10.0.0.30"});
        others.iter().for_each(|(name, record)| data[name] = json!(record));
        self.write("records.json", json!({"data": data}).to_string());
        self
    }

    pub fn apply(&self, options: &str) -> Run {
        self.command("apply", options)
    }

    pub fn command(&self, command: &str, options: &str) -> Run {
        self.write("log", "").write("calls", "");
        self.shell(&format!("kubekiln {command} cluster.yaml --ssh 'sh ./ssh' {options}"))
    }

    /// What the last run did, with an update as the end of the node's address.
    pub fn done(&self) -> String {
        self.read("log").trim_end().replace('\n', ", ")
    }
}
