"""What cloud-init, systemd and shellcheck make of every example."""

import random
import re
from pathlib import Path

import pytest
import yaml

from harness import consumers, tools
from harness.kubekiln import CHECKOUT, PRODUCTION, Kubekiln
from harness.process import run

EXAMPLES = {
    path.stem: path
    for path in sorted((CHECKOUT / "params").glob("*.yaml"))
    if not re.search(r"^format: *(heat|magnum)\b", path.read_text(), re.M)
}
MAGNUM, CLASSIC, FLATCAR = (EXAMPLES[name] for name in ("magnum", "classic", "flatcar"))
CLIENT_IN_IMAGE = {"addons": {"kubectl": {"image": "registry.example/kubectl:1"}}}
HOST = {
    "mounts": {"/srv/my-data": "/dev/sdx", "/var/lib/etcd": "/dev/sdy"},
    "swap": {"file": "/srv/my-data/swap", "size": "1G"},
    "reboot_strategy": "reboot",
    "etcd_backup": {"hook": 'cp "$1" /srv/my-data'},
}
EXTENSIONS = {"tool": {"url": "https://a.example/tool.raw", "sha256": "a" * 64}}
FETCHED_ONCE = {
    "addons": {"manifests": [{"url": "https://a.example/a", "sha256": "a" * 64, "apply": "once"}]}
}
SECOND_MASTER = {
    "api_address": "10.0.0.5",
    "nodes": {"master-9": {"role": "master", "ip": ["10.0.0.19", "fd00::19"]}},
}
# The examples, then the branches of the templates that no example takes.
CASES = {
    **{name: [path] for name, path in EXAMPLES.items()},
    "production": PRODUCTION,
    "tls_disabled": [CLASSIC, {"tls_disabled": True}],
    "oldest": [MAGNUM, {"kube_version": "v1.5.2_coreos.1", "network_driver": "none"}],
    "current-magnum": [
        MAGNUM,
        {"kube_version": "v1.34.3", "hyperkube_image_repo": None},
        CLIENT_IN_IMAGE,
    ],
    "backup-classic": [CLASSIC, {"etcd_backup": "1d"}],
    "backup-no-tls": [CLASSIC, {"etcd_backup": "1d", "tls_disabled": True}],
    "host": [FLATCAR, HOST, {"system_extensions": EXTENSIONS}],
    "host-fedora": [EXAMPLES["fedora-coreos"], HOST, SECOND_MASTER],
    "addons": [FLATCAR, FETCHED_ONCE, {"kube_proxy": "none", "network_driver": "none"}],
    "addons-classic": [CLASSIC, FETCHED_ONCE, {"kube_proxy": "ipvs"}],
    "client-on-host": [MAGNUM, {"addons": {"kubectl": {"command": ["/opt/bin/oc", "it's"]}}}],
}
AWKWARD = {
    "binary": bytes(range(256)),
    "empty": b"",
    "newline": b"\n",
    "leading-blanks": b"   indented\nnot\n",
    "leading-newlines": b"\n\n  text\n",
    "no-last-newline": b"one\ntwo",
    "trailing-blanks": b"text  \n  \n\n\n",
    "tabs": b"\tfirst\n\t\n a\tb\t\n",
    "crlf": b"one\r\ntwo\r\n",
    "addresses": b"$private_ipv4 \\$public_ipv4 $$private_ipv6x\n",
    "non-ascii": "größe 雪 🙂\n".encode(),
    "other-line-breaks": "\ufeffa\x85b\u2028c\u2029d\n".encode(),
    "latin-1": "größe\n".encode("latin-1"),
    "like-yaml": b"---\n...\n# comment\n- a: |\n%TAG\n",
    "a name: #with $private_ipv4 'é'": b"off\n",
    "long": b"$private_ipv4\r\n" * 500,
    "incompressible": random.Random(0).randbytes(2000),
}


def takes_cloud_config(case):
    return "os: fedora-coreos" not in CASES[case][0].read_text()


@pytest.fixture(scope="module")
def render(tmp_path_factory):
    """Renders a case in a format once."""
    kubekiln, rendered = Kubekiln(tmp_path_factory.mktemp("examples")), {}

    def render(case, format):
        if (case, format) not in rendered:
            rendered[case, format] = kubekiln.render(*CASES[case], format=format)
        return rendered[case, format]

    return render


def one_of_each_kind(trees):
    """Nodes that have the same files differ only in their names and addresses."""
    nodes = sorted(path for path in trees.iterdir() if path.is_dir())
    kinds = {frozenset(consumers.files_in(node)): node for node in nodes}
    assert len(kinds) >= 2
    return kinds.values()


def assert_same_files(config, tree, out):
    written = consumers.files_in(consumers.cloud_init_files(config, out))
    expected = consumers.files_in(tree)
    differing = [path for path in {*written, *expected} if written.get(path) != expected.get(path)]
    assert written == expected, f"these differ: {sorted(differing)}"
    return written


@pytest.mark.parametrize("case", [case for case in EXAMPLES if takes_cloud_config(case)])
def test_cloud_init_writes_the_tree(render, case, tmp_path):
    for tree in one_of_each_kind(render(case, "tree")):
        config = render(case, "cloud-config") / f"{tree.name}.yaml"
        assert_same_files(config, tree, tmp_path / tree.name)


@pytest.mark.parametrize("compressed", [False, True], ids=["plain", "compressed"])
def test_cloud_init_writes_awkward_files_unchanged(kubekiln, tmp_path, compressed):
    files, modes = {}, ["0644", "0600", "0755", "0400"]
    for number, (name, content) in enumerate(AWKWARD.items()):
        (tmp_path / str(number)).write_bytes(content)
        files[f"/opt/odd/{name}"] = {
            "source": str(tmp_path / str(number)),
            "mode": modes[number % 4],
        }
    layers = [MAGNUM, {"files": files, "max_user_data_bytes": 0}]
    config = kubekiln.render(*layers, format="cloud-config") / "master.yaml"
    if compressed:
        limit = config.stat().st_size - 1
        smaller = kubekiln.render(*layers, {"max_user_data_bytes": limit}, format="cloud-config")
        config = smaller / "master.yaml"
        assert config.stat().st_size <= limit
    assert ("gzip+base64" in config.read_text()) == compressed

    tree = kubekiln.render(*layers, format="tree") / "master"
    written = assert_same_files(config, tree, tmp_path / "written")
    for name, content in AWKWARD.items():
        path = f"/opt/odd/{name}"
        assert written[path] == (int(files[path]["mode"], 8), content), name


def test_a_changed_mode_is_noticed(render, tmp_path):
    config = (render("magnum", "cloud-config") / "minion.yaml").read_text()
    with pytest.raises(AssertionError, match="heat-params"):
        assert_same_files(
            config.replace('"0600"', '"0644"'), render("magnum", "tree") / "minion", tmp_path
        )


def units_of(tree, out, config=None):
    """A tree with only the node's units, and those that are part of its cloud-config."""
    folder = out / consumers.UNIT_FOLDER
    folder.parent.mkdir(parents=True)
    run(["cp", "--archive", tree / consumers.UNIT_FOLDER, folder])
    if config:
        for unit in yaml.safe_load(config.read_text())["coreos"]["units"]:
            if "content" in unit:
                (folder / unit["name"]).write_text(unit["content"])
        assert (folder / "kubekiln-start.service").exists()
    return out


@pytest.mark.parametrize(
    "case", [*EXAMPLES, "production", "tls_disabled", "oldest", "host", "host-fedora"]
)
def test_systemd_accepts_the_units(render, case, tmp_path):
    for tree in one_of_each_kind(render(case, "tree")):
        config = takes_cloud_config(case) and render(case, "cloud-config") / f"{tree.name}.yaml"
        consumers.verify_units(units_of(tree, tmp_path / tree.name, config))


def test_systemd_notices_a_broken_drop_in(render, tmp_path):
    tree = units_of(render("magnum", "tree") / "minion", tmp_path)
    drop_in = tree / consumers.UNIT_FOLDER / "flanneld.service.d/10-kubekiln.conf"
    drop_in.write_text(drop_in.read_text().replace("TimeoutStartSec", "TimeoutStart"))
    with pytest.raises(AssertionError, match="TimeoutStart"):
        consumers.verify_units(tree)


def is_shell(path: Path):
    return path.is_file() and re.match(rb"#!/bin/(ba)?sh|# shellcheck ", path.read_bytes())


def test_shellcheck_passes_every_script(render):
    scripts = {}
    for case in CASES:
        scripts |= {
            path.read_bytes(): path for path in render(case, "tree").rglob("*") if is_shell(path)
        }
    names = {path.name for path in scripts.values()}
    assert names >= {"addons", "certificates", "certificates.plan", "client", "lib.sh", "signer.sh"}
    # The update script is long, and differs only in its data.
    updates = [min(render(case, "script").glob("master*.sh")) for case in EXAMPLES]
    result = run(
        [tools.shellcheck(), "--format=gcc", *scripts.values(), *updates], check=False, timeout=600
    )
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize(
    ("role", "changes"),
    # Without snapshots, a master's files need no packing.
    [
        ("master", {"etcd_backup": False}),
        ("minion", {"certificates": "magnum", "network_driver": "none"}),
    ],
)
def test_what_only_a_stack_has_passes_too(kubekiln, tmp_path, role, changes):
    stack = kubekiln.render({"kube_version": "v1.9.6", **changes}, format="heat")
    tree = consumers.cloud_init_files(stack / f"fragments/{role}/signal.yaml", tmp_path / "tree")
    run([tools.shellcheck(), tree / "opt/kubekiln/bin/signal"])
    consumers.verify_units(tree)
