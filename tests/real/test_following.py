"""The cluster follows the parameters, and `status` says when it does not.

A pair boots from cloud-config. The tests share it, and follow each other.
"""

import hashlib
import json
import shutil

import pytest
import yaml

from harness.bed import addresses
from harness.operated import ADDRESSES, listing, operated
from harness.process import wait_until

MASTER, MINION = "master-0", "minion-0"
KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
# Each network namespace has its own.
SYSCTL = "net.ipv4.tcp_keepalive_time"
ROLE = "node-role.kubernetes.io/"
KINDS = "namespaces,configmaps,secrets,clusterrolebindings,deployments,pvc,crd,serviceaccounts"


def thing(kind, name, api="v1", **rest):
    return {"apiVersion": api, "kind": kind, "metadata": {"name": name}, **rest}


def config_map(name):
    return thing("ConfigMap", name, data={"a": "1"})


ADMINS = thing(
    *("ClusterRoleBinding", "team:admins", "rbac.authorization.k8s.io/v1"),
    roleRef={"kind": "ClusterRole", "name": "cluster-admin"},
    subjects=[{"kind": "User", "name": "mallory"}],
)
CLAIM = thing(
    *("PersistentVolumeClaim", "data"),
    spec={"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
)
SERVED = {
    f"/{version}.yaml": yaml.dump_all(map(config_map, names)).encode()
    for version, names in {"v1": ["fetched", "fetched-old"], "v2": ["fetched"]}.items()
}


def fetched(path):
    return {"url": f"{addresses.MIRROR}{path}", "sha256": hashlib.sha256(SERVED[path]).hexdigest()}


def addons(folder, plain, built, once, url):
    (folder / "built").mkdir(parents=True)
    (folder / "plain.yaml").write_text(yaml.dump_all(plain))
    (folder / "once.yaml").write_text(yaml.dump_all(once))
    (folder / "built/all.yaml").write_text(yaml.dump_all(built))
    (folder / "built/kustomization.yaml").write_text("namePrefix: built-\nresources: [all.yaml]\n")
    once_entry = {"path": str(folder / "once.yaml"), "apply": "once"}
    local = [str(folder / "plain.yaml"), str(folder / "built"), once_entry]
    return {"manifests": [*local, fetched(url)]}


def first(folder):
    plain = [ADMINS, CLAIM, thing("Namespace", "team"), thing("Secret", "login", stringData={})]
    plain += map(config_map, ["kept", "adopted", "built-moved"])
    built = map(config_map, ["kept", "old"])
    return {
        "addons": addons(folder / "first", plain, built, [config_map("seed")], "/v1.yaml"),
        "pools": {"web": {}, "batch": {}},
        "labels": {"tier": "web", "old": "1"},
        "annotations": {"team": "storage", "old": "1"},
        "sysctls": {SYSCTL: 600},
        "users": {
            "ops": {"groups": ["sudo", "wheel"], "shell": "/bin/false", "password_hash": "$6$a$b"},
            "leaver": {"groups": ["sudo"], "ssh_authorized_keys": [KEY]},
        },
        "nodes": {
            **listing(MASTER),
            MINION: {"pool": "web", "ip": ADDRESSES[MINION], "taints": ["old:PreferNoSchedule"]},
        },
    }


def last(folder):
    built = map(config_map, ["kept", "moved"])
    return {
        "addons": addons(
            folder / "last", [config_map("kept")], built, [config_map("s")], "/v2.yaml"
        ),
        "pools": {"web": {}, "batch": {}},
        "schedulable_masters": True,
        "labels": {"tier": "batch", "new": "1"},
        "annotations": {"team": 'n\u00e9t "a"\n$(b) \U0001f642'},
        "users": {"ops": {"groups": ["wheel"], "ssh_authorized_keys": [f"{KEY} Ops Team"]}},
        "nodes": {
            **listing(MASTER),
            MINION: {"pool": "batch", "ip": ADDRESSES[MINION], "taints": ["new:PreferNoSchedule"]},
        },
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("following")


@pytest.fixture(scope="module")
def cluster(folder):
    with operated(folder / "old", first(folder), format="cloud-config", served=SERVED) as cluster:
        cluster.wait_until_well()
        yield cluster


def state(cluster):
    """What the parameters decide, as the API and the machines have it. A line for each fact."""
    facts = set()
    for node in cluster.kubectl.get("nodes")["items"]:
        name, metadata = node["metadata"]["name"], node["metadata"]
        for part in ("labels", "annotations"):
            facts |= {f"{name} {part} {key}={value}" for key, value in metadata[part].items()}
        taints = node["spec"].get("taints", [])
        facts |= {f"{name} taint {it['key']}:{it['effect']}" for it in taints}
        script = f"""sysctl {SYSCTL}; for user in ops leaver; do id $user >/dev/null || continue
            echo $user $(id -Gn $user | xargs -n1 | sort) $(getent passwd $user | cut -d: -f7) \
              "$(getent shadow $user | cut -d: -f2)" $(cat /home/$user/.ssh/authorized_keys.d/*)
            done"""
        said = cluster.nodes[name].run("bash", "-c", script).stdout
        facts |= {f"{name} {line}" for line in said.splitlines()}
    for item in cluster.kubectl.get(KINDS, "--all-namespaces")["items"]:
        metadata = item["metadata"]
        facts.add(f"{item['kind']} {metadata.get('namespace', '')}/{metadata['name']}")
    ours = ("kubekiln.io/given", "bootstrap-token-", "/written-")
    return {fact for fact in facts if not any(word in fact for word in ours)}


def test_a_new_cluster_has_no_drift_and_its_dns_is_on_two_nodes(cluster):
    def hosts():
        pods = cluster.kubectl.get("pods", "--namespace=kube-system", "--selector=k8s-app=kube-dns")
        return {pod["spec"].get("nodeName") for pod in pods["items"]}

    wait_until("a replica on each node", lambda: hosts() == {MASTER, MINION}, 120)
    assert cluster.kubectl.get(f"node/{MINION}")["metadata"]["annotations"]["team"] == "storage"
    cluster.run("apply", "--dry-run")
    cluster.run("apply", "--dry-run", keys=False)
    table = cluster.run("status").stdout
    assert len(table.splitlines()) < 12 and "master-0 (leader)" in table and "v1.34.3" in table


@pytest.fixture(scope="module")
def plan(cluster, folder):
    """Brings the cluster to the last parameters, and reboots it."""
    kubectl = cluster.kubectl
    kubectl("label", "node", MINION, "theirs=1")
    kubectl("taint", "node", MINION, "theirs:PreferNoSchedule")
    takeover = ("apply", "--server-side", "--field-manager=gitops", "--filename=-")
    kubectl(*takeover, stdin=json.dumps(config_map("adopted")))
    as_mallory = ("auth", "can-i", "delete", "nodes", "--as=mallory")
    assert kubectl(*as_mallory).stdout == "yes\n"

    cluster.parameters = last(folder)
    with cluster.writer() as writer:
        plan = cluster.run("apply", "--dry-run", status=1).stdout
        assert kubectl(*as_mallory).stdout == "yes\n"
        report = json.loads(cluster.run("apply", "--yes", "--report", "json").stdout)
        assert kubectl(*as_mallory, check=False).stdout == "no\n"
        assert {node["outcome"]["standing"] for node in report["nodes"]} == {"needs-reboot"}
        cluster.run("reboot", "--yes", keys=False)
        writer.wait_for_a_write()
        writer.assert_none_lost()
    deleted = {it["name"] for it in report["objects"]["deleted"]}
    assert deleted == {"team:admins", "login", "built-old", "fetched-old"}
    assert all(name in plan for name in deleted)
    cluster.wait_until_well()
    cluster.run("apply", "--dry-run")
    return plan


def test_changes_reach_the_nodes_and_outlast_a_reboot(cluster, plan):
    facts = state(cluster)
    kept = (
        "labels tier=batch",
        f"labels {ROLE}batch=",
        "labels theirs=1",
        "taint new:PreferNoSchedule",
    )
    assert {f"{MINION} {fact}" for fact in kept} <= facts
    gone = (" old", f"{ROLE}web", f"{SYSCTL} = 600", "sudo", "team:admins")
    assert not [fact for fact in facts if any(word in fact for word in gone)]
    assert "put it on the masters' record, in the pool batch" in plan


@pytest.mark.slow
def test_it_then_equals_a_new_cluster(cluster, folder, plan):
    with operated(folder / "new", cluster.parameters, served=SERVED) as new:
        new.wait_until_well()
        roles = [f"{MASTER} labels {ROLE}control-plane=", f"{MINION} labels {ROLE}batch="]
        wait_until("the role labels", lambda: state(new) >= set(roles), 120, interval=3)
        assert state(new) - state(cluster) == set()
        surplus = state(cluster) - state(new)
    named = {
        "Namespace /team": "leave Namespace team",
        "PersistentVolumeClaim default/data": "leave PersistentVolumeClaim default/data",
        "ConfigMap default/seed": "leave ConfigMap default/seed: it was applied once",
        "ConfigMap default/adopted": "leave ConfigMap default/adopted: gitops manages it now",
    }
    assert all(words in plan for words in [*named.values(), "the account leaver"])
    in_namespace = {"ConfigMap team/kube-root-ca.crt", "ServiceAccount team/default"}
    theirs = {f"{MINION} labels theirs=1", f"{MINION} taint theirs:PreferNoSchedule"}
    accounts = {fact for fact in surplus if " leaver " in fact}
    assert surplus == set(named) | in_namespace | theirs | accounts
    assert {tuple(fact.split()[1:3] + fact.split()[4:]) for fact in accounts} == {
        ("leaver", "leaver", "*")
    }


@pytest.mark.slow
def test_a_master_that_boots_with_older_addons_does_not_undo_the_newer(cluster):
    master, path = cluster.nodes[MASTER], "/etc/kubernetes/addons/user/plain.yaml"
    present = master.read(path)
    older = f"{present}---\n{yaml.dump(ADMINS)}"
    master.path(path).write_text(older)
    master.run("systemctl", "restart", "kubekiln-addons")
    assert "delete ClusterRoleBinding team:admins" in cluster.run("apply", "--yes").stdout

    # To the job, the first run after a boot is one with no earlier outcome.
    master.path(path).write_text(older)
    master.run("rm", "/run/kubekiln/addons.done")
    master.run("systemctl", "restart", "kubekiln-addons")
    assert "has newer ones now" in master.journal("kubekiln-addons")
    assert (
        "NotFound" in cluster.kubectl("get", "clusterrolebinding/team:admins", check=False).stderr
    )
    master.path(path).write_text(present)


def on(name, command):
    return lambda cluster: cluster.nodes[name].run("bash", "-ec", command)


def kubectl(*arguments):
    return lambda cluster: cluster.kubectl("--namespace=kube-system", *arguments)


def by_apply(cluster, *options):
    cluster.run("apply", "--dry-run", *options, status=1)
    cluster.run("apply", "--yes", *options)


def etcd_alarm(action):
    ssl = "/etc/kubernetes/ssl"
    ask = f"curl -fs --cacert {ssl}/etcd-ca.pem --cert {ssl}/etcd.pem --key {ssl}/etcd-key.pem"
    url = "https://127.0.0.1:2379/v3/maintenance"
    member = f"$({ask} {url}/status -d {{}} | jq .leader)"
    body = (
        f'"{{\\"action\\": \\"{action}\\", \\"alarm\\": \\"NOSPACE\\", \\"memberID\\": {member}}}"'
    )
    return on(MASTER, f"{ask} {url}/alarm -d {body}")


def lose_the_download(cluster):
    cluster.bed.mirror.corrupted.add("/kubectl")
    on(MINION, "rm /opt/bin/kubectl; systemctl restart kubekiln-download || true")(cluster)


def fix_the_mirror(cluster):
    cluster.bed.mirror.corrupted.clear()
    assert "wrong checksum" in cluster.run("apply", "--dry-run", status=1).stdout
    cluster.run("apply", "--yes")


API_MANIFEST = "/etc/kubernetes/manifests/kube-apiserver.yaml"
API_PORT = "OUTPUT -p tcp --dport 6443 -j REJECT"
SSH_PORT = "INPUT -p tcp --dport 22 -j REJECT"
EXPIRING = """cd /etc/kubernetes/ssl; openssl req -x509 -newkey ed25519 -nodes -subj /CN=old \
    -keyout /dev/null -out old.pem -not_before 20200101000000Z -not_after 20210101000000Z"""
# What is done, what `status` has to say of it, and what fixes it.
BREAKAGES = {
    "a stopped kubelet": (
        on(MINION, "systemctl stop kubelet"),
        "kubelet.service is stopped",
        by_apply,
    ),
    "a stopped timer": (
        on(MASTER, "systemctl stop kubekiln-renew.timer"),
        "renew.timer is stopped",
        by_apply,
    ),
    "a master's stopped containerd": (
        on(MASTER, "systemctl stop containerd"),
        "containerd.service is stopped",
        on(MASTER, "systemctl start containerd kubelet"),
    ),
    "a failed download": (lose_the_download, "wrong checksum", fix_the_mirror),
    "a kubelet that crashes": (
        on(
            MINION, "echo 'maxPods: many' >>/etc/kubernetes/kubelet.yaml; systemctl restart kubelet"
        ),
        "failed to load kubelet config file",
        by_apply,
    ),
    "a firewall before the API": (
        on(MINION, f"iptables -I {API_PORT}"),
        "it cannot reach the API",
        on(MINION, f"iptables -D {API_PORT}"),
    ),
    "a machine that does not answer": (
        on(MINION, f"iptables -I {SSH_PORT}"),
        "it cannot be reached",
        on(MINION, f"iptables -D {SSH_PORT}"),
    ),
    "a deleted Node": (
        kubectl("delete", "node", MINION),
        "it has no Node",
        on(MINION, "systemctl restart kubelet"),
    ),
    "a certificate that has ended": (
        on(MASTER, EXPIRING),
        "old.pem has ended",
        on(MASTER, "rm /etc/kubernetes/ssl/old.pem"),
    ),
    "a deleted add-on": (
        kubectl("delete", "service", "kube-dns"),
        "lacks Service kube-system/kube-dns",
        by_apply,
    ),
    "an add-on that cannot start": (
        kubectl(
            "set", "image", "deployment/coredns", f"coredns={addresses.IMAGE_REPOSITORY}/none:1"
        ),
        "the add-on coredns fails",
        kubectl("rollout", "undo", "deployment/coredns"),
    ),
    "a full etcd": (etcd_alarm("ACTIVATE"), "the alarm NOSPACE", etcd_alarm("DEACTIVATE")),
    "an API server that crashes": (
        on(
            MASTER,
            f"sed -i s/--allow-privileged/--no-such-flag/ {API_MANIFEST}",
        ),
        "unknown flag: --no-such-flag",
        lambda cluster: by_apply(cluster, "--node", MASTER),
    ),
}


QUICK = ("a firewall", "a machine")


@pytest.mark.parametrize(
    "name",
    [it if it.startswith(QUICK) else pytest.param(it, marks=pytest.mark.slow) for it in BREAKAGES],
)
def test_status_names_what_is_broken(cluster, name):
    damage, words, fix = BREAKAGES[name]
    damage(cluster)

    def is_named():
        result = cluster.run("status", status=None, keys=False)
        assert (result.returncode, words in result.stdout) == (1, True), result.stdout
        return True

    try:
        wait_until(f"`status` to name {name}", is_named, 120, interval=2)
    finally:
        fix(cluster)
    cluster.wait_until_well()


def test_a_removed_minion_has_no_keys_and_stays_away_after_a_reboot(cluster):
    minion = cluster.nodes[MINION]
    cluster.kubectl.start_web_pod("unmanaged", MINION)
    assert "unmanaged" in cluster.run("remove", "--node", MINION, "--yes", status=1).stderr
    assert "unschedulable" not in cluster.kubectl.get(f"node/{MINION}")["spec"]

    cluster.run("remove", "--node", MINION, "--yes", "--drain", "force")
    assert minion.run("pgrep", "-x", "kubelet|kube-proxy|coredns", check=False).stdout == ""
    minion.reboot()
    minion.wait_for_unit("multi-user.target")
    search = ("grep", "-rlE", "--exclude=ssh_host*", "^-----BEGIN .*PRIVATE KEY|token: ")
    assert minion.run(*search, "/etc", "/var/lib/kubelet", check=False).stdout == ""
    assert [it["metadata"]["name"] for it in cluster.kubectl.get("nodes")["items"]] == [MASTER]
    assert "nothing to do" in cluster.run("remove", "--node", MINION).stderr


@pytest.mark.slow
def test_a_snapshot_that_nobody_asked_for_restores(cluster):
    newest = sorted(cluster.nodes[MASTER].path("/var/lib/etcd-backups").glob("etcd-*.db"))[-1]
    snapshot = shutil.copy(newest, cluster.kubekiln.folder)
    assert cluster.status()["last_backup"]["path"].endswith(newest.name)
    cluster.kubectl("delete", "service", "kube-dns", "--namespace=kube-system")
    cluster.kubectl("create", "secret", "generic", "too-late")

    cluster.run("restore", "--snapshot", snapshot, "--yes", keys=False)

    assert wait_until("the API", lambda: cluster.kubectl.get("service/kube-dns", "-nkube-system"))
    assert "NotFound" in cluster.kubectl("get", "secret", "too-late", check=False).stderr
