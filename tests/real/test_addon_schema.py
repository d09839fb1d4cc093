"""`check` against the real API server, on damaged copies of manifests that clusters run."""

import copy
import json
import random
import re

import pytest
import yaml

from harness.kubekiln import Kubekiln
from harness.lone_master import LoneMaster

VERSION, COPIES, AT_A_TIME = "1.34.3", 600, 25
OF_SHAPE = (
    "strict decoding error|cannot be handled as|cannot unmarshal|no matches for kind"
    "|unable to decode|unknown field|illegal base64|quantities must"
)
CLOUD = {
    "cloud_provider": "openstack",
    "cluster_name": "a",
    "auth_url": "https://keystone.example/v3",
    "application_credential_id": "a",
    "application_credential_secret": "b",
}


@pytest.fixture(scope="module")
def master(tmp_path_factory):
    master = LoneMaster(Kubekiln(tmp_path_factory.mktemp("schema")), VERSION)
    with master.host:
        master.start()
        yield master


def originals(kubekiln):
    cluster = {"kube_version": VERSION, "api_address": "10.0.0.10", "max_user_data_bytes": 0}
    tree = kubekiln.render(cluster, CLOUD, format="tree") / "master/etc/kubernetes"
    files = sorted([*tree.glob("addons/*.yaml"), *tree.glob("manifests/*.yaml")])
    return [it for file in files for it in yaml.safe_load_all(file.read_text()) if it]


def places(value):
    keys = value if isinstance(value, dict) else range(len(value))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def damage(manifest, chance):
    """One of the slips that people make. The result may still be valid."""
    parent, key = chance.choice(list(places(manifest)))
    value, how = parent[key], chance.randrange(4)
    if how == 0 and isinstance(key, str):
        parent[chance.choice([key[:-1], f"{key}s", key.capitalize()])] = parent.pop(key)
    elif how == 1 and isinstance(value, dict) and value and isinstance(parent, dict):
        inner = chance.choice(list(value))
        parent[inner] = value.pop(inner)
    elif isinstance(value, list):
        parent[key] = value[0] if value else "a"
    elif isinstance(value, str):
        parent[key] = chance.choice([7, 1.5, True, [value], value.lower(), "7", None])
    else:
        parent[key] = chance.choice([[value], json.dumps(value), 2**40, None])


def test_check_refuses_what_the_api_refuses_for_its_shape_and_nothing_that_it_accepts(master):
    kubekiln, chance = master.kubekiln, random.Random(1)
    manifests = originals(kubekiln)
    weights = [len(list(places(manifest))) for manifest in manifests]
    master.host.run("mkdir", "/run/damaged")
    names = [f"m{number:04}.yaml" for number in range(COPIES)]
    for name, original in zip(names, chance.choices(manifests, weights, k=COPIES), strict=True):
        manifest = copy.deepcopy(original)
        manifest["metadata"]["name"] = name.removesuffix(".yaml")
        if "namespace" in manifest["metadata"]:
            manifest["metadata"]["namespace"] = "kube-system"
        damage(manifest, chance)
        for folder in (kubekiln.folder, master.host.path("/run/damaged")):
            (folder / name).write_text(yaml.safe_dump(manifest))

    master.kubectl("create", "serviceaccount", "default", "--namespace=kube-system")
    strictly = ("--dry-run=server", "--validate=strict", "--filename=/run/damaged", "--output=name")
    answer = master.kubectl("create", *strictly, check=False)
    accepted = {f"{name}.yaml" for name in re.findall(r"/(m\d{4})$", answer.stdout, re.M)}
    lines = [line for line in answer.stderr.splitlines() if re.search(OF_SHAPE, line)]
    misshapen = {name for line in lines for name in re.findall(r"m\d{4}\.yaml", line)}

    refused = set()
    for start in range(0, COPIES, AT_A_TIME):
        addons = {"manifests": names[start : start + AT_A_TIME]}
        cluster = {"kube_version": VERSION, "api_address": "10.0.0.10", "addons": addons}
        check = ("check", *kubekiln.params(cluster), "--report", "json")
        report = json.loads(kubekiln.run(*check, check=False).stdout)
        errors = [finding for finding in report["findings"] if finding["severity"] == "error"]
        refused |= {finding["file"].rpartition("/")[2] for finding in errors}

    caught = len(refused & misshapen)
    print(f"accepted {len(accepted)}, misshapen {len(misshapen)}, of which refused {caught}")
    assert len(accepted) > 40 and len(misshapen) > 300
    assert not refused & accepted, [(kubekiln.folder / it).read_text() for it in refused & accepted]
    missed = [line for line in lines if not any(name in line for name in refused)]
    assert caught >= 0.95 * len(misshapen), missed
    print(*missed, sep="\n")
