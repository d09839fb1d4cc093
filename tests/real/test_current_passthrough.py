"""kubekiln refuses the `ignition:` settings that real Ignition refuses, and names their line."""

import json

import pytest
import yaml

from harness import nodeos
from harness.netns import Netns

BASE = {"kube_version": "v1.34.3", "api_address": "10.0.0.10"}
FILE = "storage: {files: [{path: /opt/a, %s}]}"
PARTITIONS = "storage: {disks: [{device: /dev/sdb, partitions: [%s]}]}"
RAID = "storage: {raid: [{name: a, %s}]}"
LUKS = "storage: {luks: [{device: /dev/sdb, %s}]}"
SOURCE = "source: 'https://files.example/a'"

REFUSED = [
    FILE % "contents: {source: 'file:///a'}",
    FILE % "contents: {source: 'a.txt'}",
    FILE % "contents: {source: 'data:,a b'}",
    FILE % "contents: {source: 'data:,100%'}",
    FILE % "contents: {source: 'data:;base64,YQ'}",
    FILE % "append: [{source: 'ftp://files.example/a'}]",
    FILE % f"contents: {{{SOURCE}, verification: {{hash: 'sha256:{'a' * 64}'}}}}",
    FILE % f"contents: {{{SOURCE}, verification: {{hash: sha512-{'a' * 64}}}}}",
    FILE % f"contents: {{verification: {{hash: sha256-{'a' * 64}}}}}",
    FILE % "contents: {source: 'data:,a', httpHeaders: [{name: A, value: b}]}",
    FILE % f"contents: {{{SOURCE}, httpHeaders: [{{name: A, value: b}}, {{name: A, value: c}}]}}",
    FILE % "overwrite: true",
    FILE % "user: {id: 500, name: core}",
    "storage: {files: [{path: /opt/a}], directories: [{path: /opt/a}]}",
    "storage: {files: [{path: /opt/a/b}], links: [{path: /opt/a, target: /srv}]}",
    "storage: {directories: [{path: /opt/a}], links: [{path: /opt/b, target: /opt/a, hard: true}]}",
    "storage: {disks: [{device: /dev/sdb}, {device: /dev/sdb}]}",
    "storage: {filesystems: [{device: /dev/sdb, format: xfs, label: thirteen-long}]}",
    PARTITIONS % "{sizeMiB: 10}",
    PARTITIONS % "{label: 'a:b'}",
    PARTITIONS % f"{{label: {'a' * 37}}}",
    PARTITIONS % "{label: a}, {label: a, number: 2}",
    PARTITIONS % "{number: 1}, {number: 1, label: a}",
    PARTITIONS % "{number: 1, typeGuid: linux}",
    PARTITIONS % "{number: 1, shouldExist: false, sizeMiB: 10}",
    PARTITIONS % "{number: 1, startMiB: 1, sizeMiB: 10}, {number: 2, startMiB: 10, sizeMiB: 0}",
    RAID % "level: raid7, devices: [/dev/sdb]",
    RAID % "level: raid0, devices: [/dev/sdb], spares: 1",
    RAID % "level: raid1, devices: []",
    RAID % "level: raid1, devices: [/dev/sdb, /dev/sdb]",
    LUKS % "name: a/b",
    LUKS % "name: a, keyFile: {source: hunter2}",
    LUKS % "name: a, clevis: {tang: [{url: tang.example, thumbprint: a}]}",
    LUKS % "name: a, clevis: {custom: {pin: other, config: a}}",
    LUKS % "name: a, clevis: {tpm2: true, custom: {pin: tpm2, config: a}}",
    "ignition: {config: {merge: [{compression: gzip}]}}",
    f"ignition: {{security: {{tls: {{certificateAuthorities: [{{{SOURCE}}}, {{{SOURCE}}}]}}}}}}",
    "ignition: {proxy: {noProxy: [a, a]}}",
    "passwd: {groups: [{name: a}, {name: a}]}",
    "kernelArguments: {shouldNotExist: [quiet, quiet]}",
]
ACCEPTED = [
    FILE % "contents: {source: 'data:,'}",
    FILE % "contents: {source: 'data:text/plain;charset=utf-8;base64,YQ=='}",
    FILE % 'contents: {source: "data:,a%20;/?:@&=+$,-_.!~*\'()"}',
    FILE % "contents: {source: 's3://bucket/a'}",
    FILE % f"append: [{{{SOURCE}}}, {{{SOURCE}}}]",
    PARTITIONS % "{number: 0, label: a}, {number: 0, label: b}",
    PARTITIONS % "{number: 1, startMiB: 1, sizeMiB: 10}, {number: 2, startMiB: 11, sizeMiB: 0}",
    RAID % "level: raid0, devices: [/dev/sdb], spares: 0",
    LUKS % "name: a, keyFile: {source: 'data:,hunter2'}",
    "storage: {files: [{path: /usr/share/oem/a}], "
    "filesystems: [{device: /dev/sda6, format: btrfs, path: /usr/share/oem}]}",
    "storage: {files: [{path: /opt/ab}], links: [{path: /opt/a, target: /srv}]}",
]


@pytest.fixture(scope="module")
def ignition_takes():
    with Netns(layers=nodeos.layers()) as host:

        def takes(settings):
            config = yaml.safe_load(settings)
            config.setdefault("ignition", {})["version"] = "3.3.0"
            result = host.run("ignition-validate", "-", stdin=json.dumps(config), check=False)
            return result.returncode == 0

        yield takes


def render(kubekiln, settings):
    files = kubekiln.params(BASE, f"ignition:\n  {settings}\n")
    options = ("--node", "minion", "--secrets", kubekiln.secrets())
    return kubekiln.run("render", *files, *options, check=False)


@pytest.mark.parametrize("settings", REFUSED)
def test_both_refuse(kubekiln, ignition_takes, settings):
    assert not ignition_takes(settings)
    result = render(kubekiln, settings)
    assert result.returncode == 2 and "params-2.yaml:2:" in result.stderr, result.stderr
    assert "hunter2" not in result.stderr


@pytest.mark.parametrize("settings", ACCEPTED)
def test_both_accept(kubekiln, ignition_takes, settings):
    assert ignition_takes(settings)
    result = render(kubekiln, settings)
    assert result.returncode == 0, result.stderr
    kubekiln.run("check", *kubekiln.params(BASE, f"ignition:\n  {settings}\n"))


def test_a_read_only_path_is_refused_though_the_validator_takes_it(kubekiln, ignition_takes):
    settings = "storage: {links: [{path: /usr/bin/kubectl, target: /opt/bin/kubectl}]}"
    assert ignition_takes(settings)
    assert "nothing can be provisioned here" in render(kubekiln, settings).stderr


UNITS = "systemd: {units: [%s]}"
# What kubekiln's own parameters cannot say, or refuse by their types.
REFUSED_IN_ANY_CONFIG = [
    "storage: {filesystems: [{device: sdb1, format: xfs}]}",
    "storage: {filesystems: [{device: /dev/sdb, format: ntfs}]}",
    "storage: {filesystems: [{device: /dev/sdb, path: /srv}]}",
    "storage: {filesystems: [{device: /dev/sdb, format: xfs, path: srv}]}",
    "storage: {disks: [{wipeTable: true}]}",
    "storage: {disks: [{device: /dev/sdb, wipeTable: 'true'}]}",
    "storage: {disks: {device: /dev/sdb}}",
    "storage: {directories: [{path: /opt/a/}]}",
    "storage: {directories: [{path: /opt/a, mode: 9999}]}",
    "storage: {links: [{path: /opt/a}]}",
    "storage: {files: [{path: opt/a}]}",
    FILE % "contents: {source: 'htps://files.example/a'}",
    FILE % f"contents: {{{SOURCE}, compression: xz}}",
    FILE % "contents: text",
    FILE % "user: core",
    RAID % "level: raid1, devices: [sdb]",
    RAID % "devices: [/dev/sdb]",
    LUKS % "name: a, clevis: {tang: [{url: 'http://tang.example'}]}",
    UNITS % "{name: kubelet}",
    UNITS % "{name: a.service}, {name: a.service}",
    UNITS % "{name: a.service, dropins: [{name: b}]}",
    UNITS % "{name: a.service, enabled: 1}",
    "passwd: {users: [{name: a}, {name: a}]}",
    "passwd: {users: [{name: a, sshAuthorizedKeys: key}]}",
    "passwd: {users: [{name: a, uid: '500'}]}",
    "ignition: {proxy: {httpProxy: 'socks5://proxy.example'}}",
    "ignition: {config: {replace: {source: 'ftp://files.example/a'}}}",
    "kernelArguments: {shouldExist: [quiet], shouldNotExist: [quiet]}",
]


def test_lint_finds_what_the_validator_refuses(kubekiln, ignition_takes):
    cases = [*REFUSED, *REFUSED_IN_ANY_CONFIG, *ACCEPTED]
    for index, settings in enumerate(cases):
        config = yaml.safe_load(settings)
        config.setdefault("ignition", {})["version"] = "3.3.0"
        (kubekiln.folder / str(index)).write_text(json.dumps(config, indent=1))
    names = map(str, range(len(cases)))
    report = json.loads(kubekiln.run("lint", *names, "--report=json", check=False).stdout)
    found = {cases[int(it["file"])] for it in report["findings"] if it["severity"] == "error"}
    assert not any(map(ignition_takes, REFUSED_IN_ANY_CONFIG))
    assert found == {*REFUSED, *REFUSED_IN_ANY_CONFIG}
