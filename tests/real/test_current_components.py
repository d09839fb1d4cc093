"""Real Kubernetes programs run with their rendered flags and files, as processes on one host."""

import json
import shlex

import pytest
import yaml

from harness import nodeos, tools
from harness.netns import Netns
from harness.process import wait_until

VERSIONS = ("1.29.4", "1.34.3")
MANIFESTS, ADDONS = "/etc/kubernetes/manifests", "/etc/kubernetes/addons"
ACCOUNT = "/run/secrets/kubernetes.io/serviceaccount"
# The master's address, the API's, the Services' range, the pods', and the first node's share.
IPV4 = ("10.0.0.10", "10.0.0.5", "10.254.0.0/16", "10.100.0.0/16", "10.100.0.0/24")
IPV6 = ("fd00::10", "fd00::5", "fd00:254::/112", "fd00:100::/56", "fd00:100::/64")
MAGNUM = {
    "magnum_url": "https://magnum.example:9511/v1",
    "auth_url": "https://keystone.example:5000/v3",
    "cluster_uuid": "00000000-0000-4000-8000-000000000000",
    **dict.fromkeys(("trustee_user_id", "trustee_password", "trust_id"), "example"),
}
# A booted cluster covers a dual stack in which IPv4 comes first.
CASES = {
    "ipv4": ([IPV4], {}),
    "ipv6": ([IPV6], {}),
    "dual": ([IPV6, IPV4], {}),
    "magnum": ([IPV4], MAGNUM),
}


def parameters(version, families):
    ips, apis, services, pods, _ = map(list, zip(*families, strict=True))
    return {
        "kube_version": f"v{version}",
        "api_address": apis[0],
        "api_vip": True,
        "service_cidr": services,
        "pod_cidr": pods,
        # The size of the connection table is the machine's.
        "extra_args": {"proxy": {"conntrack-max-per-core": 0}},
        "roles": {"minion": {"labels": {"tier": "web"}, "taints": ["gpu=true:NoSchedule"]}},
        "nodes": {"one": {"role": "master", "ip": ips}, "minion": {"role": "minion"}},
    }


class Host(Netns):
    def __init__(self, version, families, tree):
        self.programs = tools.kubernetes(version)
        self.etcd = tools.node_root() / "usr/bin/etcd"
        addresses = [address for family in families for address in family[:2]]
        share = [self.programs.parent, self.etcd.parent]
        super().__init__(*addresses, tree=tree, hostname="one", layers=nodeos.layers(), share=share)

    def documents(self, path):
        return list(yaml.safe_load_all(self.path(path).read_text()))

    def start(self, pod):
        program, *flags = pod["spec"]["containers"][0]["command"]
        flags = [flag.replace("$(NODE)", "one") for flag in flags]
        return self.spawn(self.etcd if program == "etcd" else self.programs / program, *flags)

    def kubectl(self, *args, stdin=""):
        kubeconfig = "--kubeconfig=/etc/kubernetes/config/admin-kubeconfig.yaml"
        return self.run(self.programs / "kubectl", kubeconfig, *args, stdin=stdin)

    def wait_healthy(self, daemon, url):
        probe = ("curl", "--fail", "--insecure", "--max-time", "5", url)
        wait_until(url, lambda: not daemon.running or self.run(*probe), 180, interval=0.3)
        assert daemon.running

    def start_static_pod(self, name):
        """Returns what waits until its own liveness probe passes."""
        pod = self.documents(f"{MANIFESTS}/{name}.yaml")[0]
        daemon, probe = self.start(pod), pod["spec"]["containers"][0]["livenessProbe"]
        if address := probe.get("tcpSocket"):
            connect = ("bash", "-c", f": </dev/tcp/{address['host']}/{address['port']}")
            return lambda: wait_until(name, lambda: self.run(*connect), 180, interval=0.3)
        get = probe["httpGet"]
        url = f"{get.get('scheme', 'http')}://{get['host']}:{get['port']}{get['path']}"
        return lambda: self.wait_healthy(daemon, url)

    def kubelet_log(self):
        """What the kubelet says until it looks for the container runtime, which is not there."""
        self.run("/opt/kubekiln/bin/identify")
        unit = self.path("/etc/systemd/system/kubelet.service").read_text().replace("\\\n", "")
        line = unit.partition("/usr/bin/env /opt/bin/kubelet")[2].partition("\n")[0]
        load = ". /run/kubekiln/node.env; . /etc/kubekiln/registration.env"
        program = shlex.quote(str(self.programs / "kubelet"))
        daemon = self.spawn("bash", "-c", f"{load}; exec {program} {line}", name="kubelet")
        wait_until("the kubelet", lambda: not daemon.running or "Golang settings" in daemon.log())
        daemon.stop()
        return daemon.log()


def assert_kubelet_accepts(log):
    # It prints this once it has parsed and validated all of its settings.
    assert "Golang settings" in log, log
    for complaint in ("unknown field", "lenient"):
        assert complaint not in log


def start_proxy(host):
    daemon_set = host.documents(f"{ADDONS}/kube-proxy.yaml")[-1]["spec"]["template"]
    host.run("mkdir", "-p", ACCOUNT, "/etc/kube-proxy")
    host.run("cp", "/etc/kubernetes/ssl/ca.pem", f"{ACCOUNT}/ca.crt")
    token = host.kubectl("--namespace=kube-system", "create", "token", "kube-proxy").stdout
    host.path(f"{ACCOUNT}/token").write_text(token)
    kubeconfig = daemon_set["metadata"]["annotations"]["kubeconfig"]
    host.path("/etc/kube-proxy/kubeconfig").write_text(kubeconfig)
    return host.start(daemon_set)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("version", VERSIONS)
def test_the_components_run_and_the_api_takes_the_manifests(kubekiln, version, case):
    families, signer = CASES[case]
    layer = parameters(version, families)
    trees = kubekiln.render(layer, format="tree")
    with Host(version, families, trees / "one") as host:
        host.run("/opt/kubekiln/bin/identify")
        host.run("/opt/kubekiln/bin/certificates")
        if signer:
            # The certificates have the same names, whoever signs. Only the flags are in question.
            trees = kubekiln.render(layer, signer, format="tree", secrets=False)
            host.run("rm", "-r", "/etc/kubekiln/pki", ADDONS)
            host.install(trees / "one")
        for name in ("etcd", "kube-apiserver"):
            host.start_static_pod(name)()
        waits = [
            host.start_static_pod(f"kube-{name}") for name in ("controller-manager", "scheduler")
        ]

        addresses = [{"type": "InternalIP", "address": family[0]} for family in families]
        node = {"metadata": {"name": "one"}, "status": {"addresses": addresses}}
        host.kubectl(
            "create", "-f-", stdin=json.dumps({"apiVersion": "v1", "kind": "Node", **node})
        )
        strictly = ("apply", "--validate=strict", "--warnings-as-errors")
        applied = host.kubectl(*strictly, "-f", ADDONS).stdout
        for name in (
            "daemonset.apps/flannel",
            "daemonset.apps/kube-proxy",
            "deployment.apps/coredns",
        ):
            assert f"{name} created" in applied
        proxy = start_proxy(host)
        for wait in waits:
            wait()
        host.wait_healthy(proxy, "http://localhost:10256/healthz")
        pod = host.documents(f"{ADDONS}/kube-proxy.yaml")[-1]["spec"]["template"]["spec"]
        probed = pod["containers"][0]["startupProbe"]["tcpSocket"]
        assert host.run("bash", "-c", f": </dev/tcp/{probed['host']}/{probed['port']}")

        def shares():
            return json.loads(host.kubectl("get", "node/one", "-ojson").stdout)["spec"].get(
                "podCIDRs"
            )

        assert wait_until("pod ranges", shares, 120) == [family[4] for family in families]
        # Pods are refused until the controller manager has made their service account.
        dry_run = (*strictly, "--dry-run=server", "-f", MANIFESTS)
        assert "pod/kube-vip" in wait_until("static pods", lambda: host.kubectl(*dry_run)).stdout
        flannel = host.documents(f"{ADDONS}/flannel.yaml")[3]["data"]
        ranges = {
            json.loads(flannel["net-conf.json"]).get(key) for key in ("Network", "IPv6Network")
        }
        assert ranges - {None} == {family[3] for family in families}

        assert_kubelet_accepts(host.kubelet_log())
        host.install(trees / "minion")
        assert_kubelet_accepts(host.kubelet_log())


AUTHORIZATION = """\
apiVersion: apiserver.config.k8s.io/v1
kind: AuthorizationConfiguration
authorizers: [{type: Node, name: node}, {type: RBAC, name: rbac}]
"""
SCHEDULER = """\
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: /etc/kubernetes/config/scheduler-kubeconfig.yaml}
"""
# Each of these needs a flag, a probe or a kubeconfig of kubekiln's to follow it.
REWIRED = {
    "api_vip": False,
    "files": {"/etc/own/authorization.yaml": AUTHORIZATION, "/etc/own/scheduler.yaml": SCHEDULER},
    "extra_args": {
        "etcd": {
            "listen-client-urls": f"https://{IPV4[0]}:2479",
            "listen-metrics-urls": f"http://{IPV4[0]}:2481",
        },
        "apiserver": {
            "authorization-config": "/etc/own/authorization.yaml",
            "anonymous-auth": "false",
            "bind-address": IPV4[0],
            "disable-admission-plugins": "NodeRestriction",
        },
        "controller_manager": {
            "secure-port": 10357,
            "node-cidr-mask-size": 25,
            "cluster-signing-kubelet-serving-cert-file": "/etc/kubernetes/ssl/etcd-ca.pem",
            "cluster-signing-kubelet-serving-key-file": "/etc/kubekiln/pki/etcd-ca-key.pem",
        },
        "scheduler": {"bind-address": IPV4[0], "config": "/etc/own/scheduler.yaml"},
    },
}


def test_the_control_plane_runs_where_the_users_flags_move_it(kubekiln):
    tree = kubekiln.render(parameters(VERSIONS[-1], [IPV4]), REWIRED, format="tree") / "one"
    with Host(VERSIONS[-1], [IPV4], tree) as host:
        host.run("/opt/kubekiln/bin/identify")
        host.run("/opt/kubekiln/bin/certificates")
        for name in ("etcd", "kube-apiserver"):
            host.start_static_pod(name)()
        wait_until("the API", lambda: host.kubectl("get", "--raw=/readyz"), 180)
        # The usual probe would have the kubelet restart this API server for ever.
        anonymous = host.run("curl", "--insecure", f"https://{IPV4[0]}:6443/livez").stdout
        assert json.loads(anonymous)["code"] == 401
        for wait in [
            host.start_static_pod(f"kube-{n}") for n in ("controller-manager", "scheduler")
        ]:
            wait()

        node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "one"}}
        host.kubectl("create", "-f-", stdin=json.dumps(node))
        share = ("get", "node/one", "-ojsonpath={.spec.podCIDR}")
        assert wait_until("a share", lambda: host.kubectl(*share).stdout, 120) == "10.100.0.0/25"


def test_the_kubelet_objects_to_an_unknown_field(kubekiln):
    tree = kubekiln.render(parameters(VERSIONS[-1], [IPV4]), format="tree") / "one"
    with Host(VERSIONS[-1], [IPV4], tree) as host:
        with host.path("/etc/kubernetes/kubelet.yaml").open("a") as config:
            config.write("clusterDns: []\n")
        assert "unknown field" in host.kubelet_log()
