"""What a node finds out at boot: its name under OpenStack, and its link for kube-vip."""

import pytest
import yaml

from harness import nodeos
from harness.netns import Netns

CLUSTER = {"kube_version": "v1.34.3", "api_address": "10.0.0.5"}
OPENSTACK = {
    "os": "fedora-coreos",
    "cluster_name": "shop",
    "cloud_provider": "openstack",
    "auth_url": "https://keystone.example/v3",
    "application_credential_id": "abc",
    "application_credential_secret": "hunter2hunter2",
    "http_proxy": "http://proxy.example:3128",
    "nodes": {"one": {"role": "master", "ip": "10.0.0.5"}, "minion": {"role": "minion"}},
}
# The real Afterburn would ask the metadata address, and hostnamectl a running systemd.
STAND_INS = {
    "afterburn": '[ "$1 $no_proxy" = "--provider=openstack *" ] && echo web-7.novalocal >"${2#*=}"',
    "hostnamectl": 'hostname "$2" && echo "$2" >/etc/hostname',
}


@pytest.mark.parametrize(("static", "name"), [("", "web-7"), ("by-hand", "by-hand")])
def test_a_fedora_minion_takes_novas_name_unless_it_was_given_one(kubekiln, static, name):
    tree = kubekiln.render(CLUSTER, OPENSTACK, format="tree") / "minion"
    system = {"tree": tree, "layers": nodeos.layers(), "hostname": static or "host-10-0-0-5"}
    with Netns("10.0.0.5", **system) as host:
        host.run("tee", "/etc/hostname", stdin=static)
        for program, text in STAND_INS.items():
            host.run(
                "install", "-D", "/dev/stdin", f"/run/bin/{program}", stdin=f"#!/bin/sh\n{text}"
            )
        host.run("/opt/kubekiln/bin/identify", env={"PATH": f"/run/bin:{host.env['PATH']}"})
        assert f"NODE_NAME={name}\n" in host.run("cat", "/run/kubekiln/node.env").stdout
        assert host.run("cat", "/etc/hostname").stdout.strip() == name


def test_kube_vip_is_given_the_link_with_the_nodes_address(kubekiln):
    master = {"role": "master", "ip": "10.0.0.10", "mac": "52:54:00:00:00:10"}
    layer = {"api_vip": True, "network": {"subnet": "10.0.0.0/24"}, "nodes": {"one": master}}
    tree = kubekiln.render(CLUSTER, layer, format="tree") / "one"
    with Netns(tree=tree, layers=nodeos.layers()) as host:
        host.namespaces.ip(
            "link add outside up type veth peer name inside",
            "link set inside up",
            "address add 192.0.2.10/24 dev outside",
            "address add 10.0.0.10/24 dev inside",
            "route add default via 192.0.2.1",
        )
        host.run("/opt/kubekiln/bin/identify")
        [dropin] = tree.glob("etc/systemd/system/kubekiln-identify.service.d/*")
        host.run(*dropin.read_text().split("ExecStartPost=")[1].split())

        pod = yaml.safe_load((tree / "etc/kubernetes/manifests/kube-vip.yaml").read_text())["spec"]
        [container] = pod["containers"]
        inside = container["args"][1].removeprefix("--config-file=")
        [mount] = [it["name"] for it in container["volumeMounts"] if it["mountPath"] == inside]
        [file] = [it["hostPath"]["path"] for it in pod["volumes"] if it["name"] == mount]
        assert yaml.safe_load(host.run("cat", file).stdout) == {"interface": "inside"}
