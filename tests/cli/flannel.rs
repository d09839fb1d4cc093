//! flannel reads its backend once, and nodes with different backends cannot reach each other's pods.

use serde_json::json;

use crate::common::{CLASSIC, CURRENT, Folder};

#[test]
fn every_node_reboots_for_another_backend_and_for_the_way_back() {
    for (cluster, old, new) in [
        (CURRENT, "vxlan", "host-gw"),
        (CURRENT, "host-gw", "vxlan"),
        (CLASSIC, "vxlan", "udp"),
        (CLASSIC, "udp", "host-gw"),
    ] {
        let folder = Folder::with_cluster(cluster);
        folder.run(&format!("golden update cluster.yaml --set flannel_backend={old} --dir golden")).succeeds();
        let check = format!("golden check cluster.yaml --set flannel_backend={new} --dir golden --report json");
        let report = folder.run(&check).json();
        let groups = report["running_nodes"].as_array().unwrap().iter();
        let rebooted: Vec<_> = groups
            .filter(|group| group["takes"].as_array().unwrap().iter().any(|step| step["action"] == "reboot"))
            .flat_map(|group| group["nodes"].as_array().unwrap())
            .collect();
        assert!(rebooted.contains(&&json!("master")) && rebooted.contains(&&json!("minion")), "{old} to {new}");
    }
}
