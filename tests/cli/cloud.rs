//! Settings that Heat, Nova or Neutron would refuse, or that cannot work on a stack.

use crate::common::Folder;

/// Two lines, so that a test's own settings begin at line 3.
const STACK: &str = "kube_version: v1.9.6_coreos.0\nformat: heat\n";
const EXISTING: &str = "fixed_network: tenant-net\nfixed_subnet: tenant-subnet\n";

fn stack(settings: &str) -> Folder {
    Folder::with_cluster(&format!("{STACK}{settings}\n"))
}

#[test]
fn what_cannot_work_is_refused_at_its_line_with_the_fix() {
    for (settings, message, fix) in [
        ("minions_to_remove: [1, cloud-minion-0]", "would delete another one", "write its index, `0`"),
        ("minions_to_remove: [10.0.0.12]", "would delete another one", "server ID"),
        ("minions_to_remove: ['01']", "would delete another one", "server ID"),
        ("ssh_allowed_cidr: '2001:db8::/32'", "IPv4 only", "give an IPv4 range"),
        ("api_allowed_cidr: '::/0'", "IPv4 only", "give an IPv4 range"),
        ("node_port_allowed_cidr: '::/0'", "IPv4 only", "give an IPv4 range"),
        ("ssh_allowed_cidr: [192.0.2.0/24, '::/0']", "IPv4 only", "give an IPv4 range"),
        ("api_allowed_cidr: []", "lists no range", "10.0.0.0/24"),
        ("pools: {gpu: {minions_to_remove: [a-gpu-2]}}", "would delete another one", "write its index, `2`"),
        ("pools: {gpu: {count: 252}}", "has 254 addresses", "larger"),
        ("pools: {minion: {}}", "names of the default minions", "rename the pool"),
        ("pools: {gpu: {network: {mtu: 9000}}}", "from Neutron", "remove `network`"),
        ("pools: {gpu: {kube_version: v1.10.5}}", "newer than a master", "master"),
        ("pools: {gpu: {mounts: {/var/data: /dev/vda}}}", "where the system is installed", "another disk"),
        (format!("pools: {{{}: {{}}}}", "a".repeat(50)).as_str(), "63 characters", "shorten"),
        ("nodes_affinity_policy: affinity\nanti_affinity: true", "the policy is `affinity`", "remove one"),
        ("roles: {master: {mounts: {/var/lib/etcd: /dev/vdb}}}\netcd_volume_size: 5", "both `mounts`", "remove one"),
        ("dns_nameserver: ['2001:db8::53']", "no IPv6 name server", "remove 2001:db8::53"),
        ("dns_nameserver: [192.0.2.53, 192.0.2.53]", "listed twice", "remove 192.0.2.53"),
        ("fixed_network_cidr: 127.0.0.0/24", "no subnet with DHCP", "a private range"),
        ("fixed_network_cidr: 10.0.0.0/29\nnumber_of_minions: 4", "has 6 addresses, and the stack needs 7", "larger"),
        ("number_of_minions: 252", "has 254 addresses", "larger"),
        ("fixed_network: public\nfixed_subnet: a", "no floating IP", "floating_ip_enabled: false"),
        (format!("{EXISTING}api_allowed_cidr: 192.0.2.0/24").as_str(), "kept from the API", "set `fixed_network_cidr`"),
    ] {
        stack(settings).run("check cluster.yaml").refuses(message).says("cluster.yaml:3").says(fix);
    }
}

#[test]
fn what_some_cloud_could_take_is_a_warning() {
    let six_servers = (1..=6).map(|host| format!("192.0.2.{host}")).collect::<Vec<_>>().join(", ");
    let settings = format!("number_of_minions: 200\ndns_nameserver: [{six_servers}]\napi_address: 10.0.0.10");
    let run = stack(&settings).run("check cluster.yaml").succeeds();
    run.says("max_resources_per_stack").says("max_dns_nameservers").says("`api_address` has no effect");

    let settings = format!("{EXISTING}dns_nameserver: 192.0.2.53\nhttp_proxy: http://proxy.example");
    stack(&settings).run("check cluster.yaml").succeeds().says("no effect on an existing").says("through the proxy");
}

#[test]
fn a_setting_that_needs_another_is_a_warning() {
    let run = stack("boot_volume_type: ssd\netcd_volume_type: ssd").run("check cluster.yaml").succeeds();
    run.says("without `boot_volume_size`").says("without `etcd_volume_size`");
    let outside = "check cluster.yaml --format cloud-config --set api_address=10.0.0.10";
    stack("etcd_volume_size: 5").run(outside).succeeds().says("no effect outside a Heat stack");
}

#[test]
fn ranges_are_one_text_with_commas_however_they_were_written() {
    let folder = stack("api_allowed_cidr: [192.0.2.0/24, 198.51.100.0/24]\nssh_allowed_cidr: 192.0.2.0/25");
    folder.run("render cluster.yaml --out out --set node_port_allowed_cidr=10.8.0.0/16,10.9.0.0/16").succeeds();
    let values = &folder.files("out").yaml("environment.yaml")["parameters"];
    assert_eq!(values["api_allowed_cidr"], "192.0.2.0/24,198.51.100.0/24");
    assert_eq!(values["ssh_allowed_cidr"], "192.0.2.0/25");
    assert_eq!(values["node_port_allowed_cidr"], "10.8.0.0/16,10.9.0.0/16");
}

#[test]
fn listed_nodes_count_for_their_pool() {
    let nodes = "{m: {role: master}, a: {pool: big-disk}, b: {pool: big-disk}, c: {role: minion}}";
    let folder = stack(&format!("pools: {{big-disk: {{}}}}\nnodes: {nodes}"));
    folder.run("render cluster.yaml --out out").succeeds();
    let declared = &folder.files("out").yaml("kubecluster.yaml")["parameters"];
    let count = |name: &str| declared[name]["default"].as_str();
    assert_eq!((count("pool_big_disk_count"), count("number_of_minions")), (Some("+2"), Some("+1")));
}

#[test]
fn etcds_volume_follows_its_folder_and_takes_the_mounts_settings() {
    let master = "{extra_args: {etcd: {data-dir: /var/lib/db}}, mounts: {/var/lib/db: {format: xfs}}}";
    let folder = Folder::with_cluster(&format!(
        "kube_version: v1.34.3\napi_address: 10.0.0.10\netcd_volume_size: 5\nroles: {{master: {master}}}\n"
    ));
    folder.run("render cluster.yaml --format tree --out out").succeeds();
    let unit = "What=/dev/disk/by-label/etcd-data\nWhere=/var/lib/db\nType=xfs";
    folder.files("out/master").assert_has("etc/systemd/system/var-lib-db.mount", unit);
    folder.files("out/minion").assert_nowhere("etcd-data");
}

#[test]
fn the_fixed_settings_pass() {
    let removals = "minions_to_remove: [0, 12, 5d12f6fd-a196-4bf0-ae4c-1f639a523a52]";
    for settings in [
        format!("fixed_network_cidr: 10.0.0.0/29\nnumber_of_minions: 3\n{removals}"),
        format!("{EXISTING}api_allowed_cidr: 192.0.2.0/24\nfixed_network_cidr: 10.7.0.0/24"),
    ] {
        stack(&settings).run("check cluster.yaml").succeeds_without_warning();
    }
}

#[test]
fn the_stack_follows_a_public_name_and_a_node_port_range() {
    let folder =
        stack("api_public_address: k8s.example.org\nextra_args: {apiserver: {service-node-port-range: 20000-22767}}");
    folder.run("golden update cluster.yaml --dir out").succeeds();
    let files = folder.files("out");
    files.assert_has("roles/master/files/etc/kubekiln/certificates.plan", "$API_PUBLIC_ADDRESS,k8s.example.org");
    files.assert_has("stack/kubecluster.yaml", "port_range_min: 20000, port_range_max: 22767").assert_nowhere("32767");
}

#[test]
fn a_vendors_tag_has_no_download() {
    let check = |settings: &str| {
        Folder::with_cluster(&format!("{settings}\napi_address: 10.0.0.10\n")).run("check cluster.yaml")
    };
    check("kube_version: v1.34.3-rancher1").succeeds().says("no such download").says("cluster.yaml:1");
    check("kube_version: v1.34.0-rc.1").succeeds_without_warning();
    check("kube_version: v1.34.3-rancher1\ndownload_mirror: https://mirror.example").succeeds_without_warning();
}

#[test]
fn the_clouds_ca_may_be_a_file() {
    let folder = stack("openstack_ca: {file: cloud.pem}");
    folder.run("render cluster.yaml --out out").refuses("cloud.pem");
    folder.write("cloud.pem", "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n");
    folder.run("render cluster.yaml --out out").refuses("whole certificates");

    let certificate =
        std::fs::read_to_string(crate::common::checkout("tests/frozen/0.2.0/rotation/pki/ca.pem")).unwrap();
    folder.write("cloud.pem", certificate.replace('\n', "\r\n"));
    folder.run("render cluster.yaml --out out").succeeds();
    let given = &folder.files("out").yaml("environment.yaml")["parameters"]["openstack_ca"];
    assert_eq!(
        given.as_str().unwrap().replace("\\n", " ").split_whitespace().collect::<Vec<_>>(),
        certificate.split_whitespace().collect::<Vec<_>>()
    );
}

#[test]
fn several_zones_are_for_the_masters_own_parameter() {
    stack("availability_zone: a,b").run("check cluster.yaml").refuses("master_availability_zones");
    stack("master_availability_zones: [a, b]").run("check cluster.yaml").succeeds();
}
