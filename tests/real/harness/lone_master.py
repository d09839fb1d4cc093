"""A master's rendered files with only etcd and the API server running, for the add-on script."""

import functools
import hashlib
import itertools
import json
import tarfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from harness import nodeos, tools
from harness.bed.mirror import Mirror
from harness.classic import ClassicNode, connect, settings
from harness.kubekiln import Kubekiln
from harness.netns import Daemon, Netns
from harness.process import Arg, Result, tail, wait_until

Object = dict[str, Any]
ADDRESS = "10.0.0.10"
BIN = "/opt/kubekiln/bin"
KUBECONFIG = "--kubeconfig=/etc/kubernetes/config/admin-kubeconfig.yaml"
MIRROR_PORT = 8081


def thing(api_version: str, kind: str, name: str, namespace: str = "", **rest: Any) -> Object:
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **rest}


def config_map(name: str, namespace: str = "", **data: str) -> Object:
    return thing("v1", "ConfigMap", name, namespace, data=data or {"a": "b"})


def crd(group: str, *, kilobytes: int = 0, beta: bool = False) -> Object:
    """Defines Widget. Its description makes it as large as asked."""
    spec: Object = {"group": group, "scope": "Namespaced"}
    spec["names"] = {"kind": "Widget", "plural": "widgets"}
    schema = {"openAPIV3Schema": {"type": "object", "description": "a b " * 256 * kilobytes}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema}
    spec |= {"version": "v1"} if beta else {"versions": [version]}
    api_version = f"apiextensions.k8s.io/{'v1beta1' if beta else 'v1'}"
    return thing(api_version, "CustomResourceDefinition", f"widgets.{group}", spec=spec)


def write(path: Path, *objects: Object) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump_all(objects))
    return str(path)


def publish(mirror: Mirror, path: str, *objects: Object) -> str:
    """Returns the manifest's digest."""
    content = yaml.safe_dump_all(objects).encode()
    mirror.extra[path] = content
    return hashlib.sha256(content).hexdigest()


def _wait(what: str, daemons: Sequence[Daemon], probe: Callable[[], Any]) -> None:
    wait_until(what, lambda: any(not one.running for one in daemons) or probe(), 300, interval=1)
    for daemon in daemons:
        assert daemon.running, tail(daemon.log())


class LoneMaster:
    """`mirror` answers at `site`, on the master's own loopback."""

    def __init__(self, kubekiln: Kubekiln, version: str) -> None:
        self.kubekiln, self.version = kubekiln, version
        self.programs = tools.kubernetes(version)
        self._serial = itertools.count()
        self._cluster = {
            "kube_version": f"v{version}",
            "nodes": {"master": {"role": "master", "ip": ADDRESS}},
        }
        tree = kubekiln.render(self._cluster, format="tree") / "master"
        self._etcd = tools.node_root() / "usr/bin"
        oc = tools.oc().parents[1]
        share = [self.programs.parent, self._etcd, oc]
        self.host: Netns = (
            ClassicNode(tree, version, share=[oc])
            if int(version.split(".")[1]) <= 18
            else Netns(ADDRESS, tree=tree, hostname="master", layers=nodeos.layers(), share=share)
        )
        self.mirror, self.site = Mirror(), f"http://127.0.0.1:{MIRROR_PORT}"

    def start(self) -> None:
        host = self.host
        host.run("mkdir", "-p", "/opt/bin")
        host.run("ln", "-s", self.programs / "kubectl", tools.oc(), "/opt/bin")
        host.serve(self.mirror.handler, MIRROR_PORT, "127.0.0.1")
        if isinstance(host, ClassicNode):
            connect({ADDRESS: host})
            host.prepare()
            host.start_api()
            host.offer({settings.pod(host, "kube-apiserver").image: self.programs})
            return
        host.run(f"{BIN}/identify")
        host.run(f"{BIN}/certificates")
        daemons = []
        for name in ("etcd", "kube-apiserver"):
            pod = yaml.safe_load(host.path(f"/etc/kubernetes/manifests/{name}.yaml").read_text())
            program, *flags = pod["spec"]["containers"][0]["command"]
            program = (self._etcd if name == "etcd" else self.programs) / name
            daemons.append(host.spawn(program, *flags, name=name))
            port = 2379 if name == "etcd" else 6443
            _wait(name, daemons, functools.partial(host.listening, "127.0.0.1", port))
        _wait("the API", daemons, lambda: self.get("namespace/kube-system"))

    def folder(self) -> Path:
        """A new place for manifests."""
        return self.kubekiln.folder / f"manifests-{next(self._serial)}"

    def configure(
        self,
        entries: Sequence[str | Mapping[str, str]],
        *,
        client: str = "",
        timeout: int = 200,
        args: tuple[Arg, ...] = (),
        **more: Any,
    ) -> None:
        """Puts the files of a master with these add-ons in place of the last ones."""
        kubectl = {"command": [f"/opt/bin/{client}"]} if client else {}
        addons = {"dns": False, "manifests": list(entries), "timeout": timeout, "kubectl": kubectl}
        given = {**self._cluster, "addons": addons, "network_driver": "none", **more}
        tree = self.kubekiln.render(given, format="tree", args=args) / "master"
        self.host.run("rm", "-rf", "/etc/kubernetes/addons")
        archive = self.host.path("/run/tree.tar")
        wanted = ("etc/kubernetes/addons", "etc/kubekiln/addons.plan", "opt/kubekiln")
        with tarfile.open(archive, "w") as packed:
            for name in (*wanted, "etc/kubekiln/proxy.env"):
                if (tree / name).exists():
                    packed.add(tree / name, name)
        self.host.run("rm", "-f", "/etc/kubekiln/proxy.env")
        self.host.run("tar", "-xf", "/run/tree.tar", "-C", "/")

    def apply(self, *, check: bool = True) -> Result:
        return self.host.run(f"{BIN}/addons", check=check, timeout=900)

    def kubectl(self, *args: Arg, check: bool = True) -> Result:
        return self.host.run(self.programs / "kubectl", KUBECONFIG, *args, check=check)

    def get(self, *args: str) -> Any:
        return json.loads(self.kubectl("get", *args, "--output=json").stdout)

    def has(self, *args: str) -> bool:
        return bool(self.kubectl("get", *args, "--ignore-not-found", "--output=name").stdout)
