"""Real Ignition reads what kubekiln writes for it."""

import hashlib
import json
import string

import pytest
import yaml

from harness import consumers, machine
from harness.kubekiln import CHECKOUT, PRODUCTION
from harness.process import run
from harness.stacks import environments

KEY = "ssh-ed25519 " + "AAAAC3NzaC1lZDI1NTE5AAAAI" + "A" * 43
NOISE = b"".join(hashlib.sha256(bytes([index])).digest() for index in range(64))
SERVICE = "[Service]\nExecStart=/bin/true\n"
BASE = {"kube_version": "v1.34.3", "nodes": {"one": {"role": "master", "ip": "10.0.0.10"}}}

RESOURCE = {
    "source": "https://files.example/a.gz",
    "compression": "gzip",
    "verification": {"hash": "sha256-" + "0" * 64},
    "httpHeaders": [{"name": "X-Token", "value": "a$b"}],
}
ENTRY = {"overwrite": True, "user": {"id": 500}, "group": {"name": "core"}}
GUID = "0fc63daf-8483-4772-8e79-3d69d8477de4"
EVERY_PASSTHROUGH_FIELD = {
    "ignition": {
        "config": {"merge": [RESOURCE]},
        "timeouts": {"httpResponseHeaders": 20, "httpTotal": 0},
        "security": {"tls": {"certificateAuthorities": [RESOURCE]}},
        "proxy": {
            "httpProxy": "http://u:p%40ss@proxy.example:3128",
            "httpsProxy": "https://proxy.example:3129",
            "noProxy": ["files.example"],
        },
    },
    "storage": {
        "disks": [
            {
                "device": "/dev/sdb",
                "wipeTable": True,
                "partitions": [
                    {"label": "a", "number": 1, "sizeMiB": 0, "startMiB": 1, "resize": True},
                    {"number": 2, "typeGuid": GUID, "guid": GUID, "wipePartitionEntry": False},
                    {"number": 3, "shouldExist": False},
                ],
            },
        ],
        "raid": [
            {
                "name": "data",
                "level": "raid1",
                "devices": ["/dev/sdc", "/dev/sdd", "/dev/sde"],
                "spares": 1,
                "options": ["--metadata=1.0"],
            },
        ],
        "luks": [
            {
                "name": "one",
                "device": "/dev/md/data",
                "keyFile": RESOURCE,
                "label": "one",
                "uuid": GUID,
                "options": ["--cipher", "aes-xts-plain64"],
                "wipeVolume": True,
                "clevis": {
                    "tang": [{"url": "https://tang.example", "thumbprint": "abc"}],
                    "tpm2": True,
                    "threshold": 2,
                },
            },
            {
                "name": "two",
                "device": "/dev/sdf",
                "clevis": {"custom": {"pin": "tpm2", "config": "{}", "needsNetwork": False}},
            },
        ],
        "filesystems": [
            {
                "device": "/dev/mapper/one",
                "format": "xfs",
                "path": "/var/data",
                "wipeFilesystem": True,
                "label": "data",
                "uuid": GUID,
                "options": ["-m", "reflink=1"],
                "mountOptions": ["noatime"],
            },
        ],
        "files": [
            {
                "path": "/opt/big",
                "mode": 0o755,
                "contents": RESOURCE,
                "append": [RESOURCE],
                **ENTRY,
            },
        ],
        "directories": [
            {"path": "/var/data/a", "mode": 0o700, "user": {"name": "core"}, "group": {"id": 500}},
        ],
        "links": [{"path": "/opt/link", "target": "/opt/big", "hard": False, **ENTRY}],
    },
    "passwd": {"groups": [{"name": "ops", "gid": 2000, "system": False, "shouldExist": True}]},
    "kernelArguments": {"shouldNotExist": ["quiet"]},
}


@pytest.fixture
def awkward(tmp_path):
    """Files, units and users that are hard to carry."""
    (tmp_path / "binary").write_bytes(bytes(range(256)) + NOISE)
    return {
        "files": {
            "/opt/binary": {"source": str(tmp_path / "binary"), "mode": "0755"},
            "/etc/empty": {"content": ""},
            "/etc/printable": {"content": string.printable + "é€😀 $private_ipv4 %n {{ x }}"},
            "/etc/repetitive": {"content": "again\n" * 2000},
            "/etc/private": {"content": "no newline", "mode": "0400", "owner": "core"},
            "/etc/numbered": {"content": "x", "mode": "0664", "owner": "1234:5678"},
            "/etc/named": {"content": "x", "owner": "ops:docker"},
            "/etc/hosts": {"content": "# The system has this file already.\n"},
        },
        "units": {
            "long.service": {"content": f"{SERVICE}Environment=A={'a' * 3000}\n"},
            "hidden.service": {"content": SERVICE, "secret": True},
            "on.service": {
                "content": f"{SERVICE}[Install]\nWantedBy=multi-user.target\n",
                "enabled": True,
                "dropins": {"10-a.conf": '[Service]\nEnvironment="A=$b 100%%"\n'},
            },
            "locksmithd.service": {"mask": True},
        },
        "ssh_authorized_keys": [KEY],
        "users": {
            "core": {"ssh_authorized_keys": [KEY]},
            "ops": {
                "ssh_authorized_keys": [f"{KEY} ops@example"],
                "groups": ["docker", "wheel"],
                "shell": "/bin/sh",
                "password_hash": "$6$salt$" + "a" * 86,
            },
        },
    }


def current_examples(*formats):
    def is_wanted(path):
        example = yaml.safe_load(path.read_text())
        minor = int(example.get("kube_version", "v1.0").split(".")[1])
        return minor >= 29 and example.get("format") in formats

    examples = list(filter(is_wanted, sorted((CHECKOUT / "params").glob("*.yaml"))))
    assert examples
    return pytest.mark.parametrize("example", examples, ids=lambda path: path.stem)


@current_examples(None, "ignition", "cloud-config")
def test_the_validator_says_nothing_of_an_example(kubekiln, example):
    configs = sorted(kubekiln.render(example, format="ignition").glob("*.ign"))
    assert configs
    consumers.ignition_validate(*configs)


def test_the_validator_says_nothing_of_the_production_example(kubekiln):
    configs = sorted(kubekiln.render(*PRODUCTION, format="ignition").glob("*.ign"))
    assert {"master-0.ign", "storage-0.ign", "general.ign", "gpu.ign"} < {c.name for c in configs}
    consumers.ignition_validate(*configs)


@current_examples("heat")
def test_the_validator_says_nothing_of_an_example_stack(kubekiln, heat, example):
    out = kubekiln.render(example, format="heat")
    servers = heat.create(out / "kubecluster.yaml", environments(out)).servers
    assert servers
    consumers.ignition_validate(*(server.user_data for server in servers.values()))


@pytest.mark.parametrize("os", ["flatcar", "fedora-coreos"])
def test_the_validator_says_nothing_of_every_feature(kubekiln, awkward, os):
    layer = {"os": os, "ignition": EVERY_PASSTHROUGH_FIELD, "kernel_arguments": ["a=b,c", "nosmt"]}
    config, fitted = (
        kubekiln.render(BASE, awkward, layer, limit, format="ignition") / "one.ign"
        for limit in ({"max_user_data_bytes": 0}, {"max_user_data_bytes": 49149})
    )
    consumers.ignition_validate(config, fitted)
    # kubekiln's own come first, so that the user's still go over them.
    _, *merged = json.loads(fitted.read_text())["ignition"]["config"]["merge"]
    assert merged == EVERY_PASSTHROUGH_FIELD["ignition"]["config"]["merge"]

    written = json.loads(config.read_text())
    written["storage"]["files"] = written["storage"]["files"][-1:]
    assert written["storage"] == EVERY_PASSTHROUGH_FIELD["storage"]
    assert written["ignition"] == {"version": "3.3.0", **EVERY_PASSTHROUGH_FIELD["ignition"]}
    assert written["passwd"]["groups"] == EVERY_PASSTHROUGH_FIELD["passwd"]["groups"]
    assert written["kernelArguments"] == {
        "shouldExist": ["a=b,c", "nosmt"],
        "shouldNotExist": ["quiet"],
    }


def test_the_validator_says_nothing_of_disks_swap_and_the_reboot_lock(kubekiln):
    host = {
        "os": "fedora-coreos",
        "api_address": "10.0.0.5",
        "nodes": {"two": {"role": "master", "ip": "10.0.0.11"}},
        "mounts": {"/srv/my-data": "/dev/sdb", "/var/lib/etcd": "/dev/sdc"},
        "swap": {"zram": True},
        "reboot_strategy": "reboot",
    }
    consumers.ignition_validate(kubekiln.render(BASE, host, format="ignition") / "one.ign")


def test_the_validator_objects_to_a_misspelt_key(kubekiln):
    config = (kubekiln.render(BASE, format="ignition") / "one.ign").read_text()
    with pytest.raises(AssertionError, match=r"(?i)unused key"):
        consumers.ignition_validate(config.replace('"enabled"', '"enable"'))


@pytest.mark.parametrize("os", ["flatcar", "fedora-coreos"])
def test_ignition_writes_what_the_tree_holds(kubekiln, awkward, tmp_path, os):
    machine.need_root("to give files their owners")
    layers = (BASE, awkward, {"os": os})
    tree = consumers.files_in(kubekiln.render(*layers, format="tree") / "one")
    config = kubekiln.render(*layers, format="ignition") / "one.ign"
    root = consumers.ignition_files(config, tmp_path / "root")
    written = consumers.files_in(root)

    assert {path: written.get(path) for path in tree} == tree
    assert tree["/opt/binary"] == (0o755, bytes(range(256)) + NOISE)
    assert tree["/etc/printable"][1].decode() == awkward["files"]["/etc/printable"]["content"]

    # A tree is written by whoever runs kubekiln, so the owners to expect are the parameters'.
    account = next(line for line in (root / "etc/passwd").read_text().split() if "ops:" in line)
    owners = {
        path: ((root / path[1:]).stat().st_uid, (root / path[1:]).stat().st_gid) for path in tree
    }
    assert {path: owner for path, owner in owners.items() if owner != (0, 0)} == {
        "/etc/private": (500, 0),
        "/etc/numbered": (1234, 5678),
        "/etc/named": (int(account.split(":")[2]), 233),
    }
    assert account.endswith(":/bin/sh")
    assert awkward["users"]["ops"]["password_hash"] in (root / "etc/shadow").read_text()
    assert run(["grep", "-rh", "ssh-", root / "home/core/.ssh"]).stdout == f"{KEY}\n"
    assert str((root / "etc/systemd/system/locksmithd.service").readlink()) == "/dev/null"
    presets = (root / "etc/systemd/system-preset/20-ignition.preset").read_text().splitlines()
    assert {"enable on.service", "enable kubelet.service"} <= set(presets)
