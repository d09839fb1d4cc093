"""`import` against the pods that real kubeadm makes of the same configuration."""

import re
import shutil

import pytest
import yaml

from harness import tools
from harness.netns import Netns

INPUTS = tools.TESTS / "inputs/import"
COMPONENTS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd")
CASES = [("v1beta4.yaml", "1.34.3", ["audit.yaml"]), ("v1beta3.yaml", "1.29.4", [])]


def kubeadms_pods(folder, config, version):
    shutil.copytree(INPUTS, folder, dirs_exist_ok=True)
    made = folder / "made"
    made.mkdir()
    kubeadm = ("env", f"KUBEADM_INIT_DRYRUN_DIR={made}", tools.kubernetes(version) / "kubeadm")
    with Netns("10.0.0.10", share=[folder]) as host:
        for phase in (("control-plane", "all"), ("etcd", "local")):
            host.run(*kubeadm, "init", "phase", *phase, "--dry-run", "--config", folder / config)
    return {
        name: yaml.safe_load(next(made.rglob(f"{name}.yaml")).read_text()) for name in COMPONENTS
    }


def flags_of(pod):
    words = pod["spec"]["containers"][0]["command"][1:]
    return dict(word.removeprefix("--").split("=", 1) for word in words)


def on_host(pod, path):
    volumes = {volume["name"]: volume["hostPath"]["path"] for volume in pod["spec"]["volumes"]}
    for mount in pod["spec"]["containers"][0]["volumeMounts"]:
        if f"{path}/".startswith(f"{mount['mountPath']}/"):
            return volumes[mount["name"]] + path.removeprefix(mount["mountPath"])
    return path


def default_of(kubekiln, version, program, flag):
    """As the real program prints it."""
    if program == "etcd":
        return None
    with Netns("10.0.0.10", share=[kubekiln.folder]) as host:
        said = host.run(tools.kubernetes(version) / program, "--help").stdout
    entry = re.search(rf"^ +--{flag} (.*?)(?=^ +(-., )?--|\Z)", said, re.M | re.S)[1]
    return (re.findall(r'\(default "?(.*?)"?\)', entry) or [None])[-1]


@pytest.mark.parametrize(("config", "version", "named"), CASES)
def test_each_flag_of_kubeadms_has_its_effect_or_is_listed(kubekiln, config, version, named):
    theirs = kubeadms_pods(kubekiln.folder, config, version)
    kubekiln.run("import", config, *named, "--out", "new")
    parameters = kubekiln.folder / "new/cluster.yaml"
    comments = [line for line in parameters.read_text().splitlines() if line.startswith("# - ")]
    tree = kubekiln.render(parameters, format="tree") / "cp-1/etc/kubernetes/manifests"
    lost, compared = [], 0
    for name, pod in theirs.items():
        our_pod = yaml.safe_load((tree / f"{name}.yaml").read_text())
        ours = flags_of(our_pod)
        ours["node-cidr-mask-size"] = ours.get("node-cidr-mask-size-ipv4")
        for flag, value in flags_of(pod).items():
            compared += 1
            if value.startswith("/etc/kubernetes/") and flag in ours:
                # Its own certificate, key or kubeconfig. The bed's clusters prove kubekiln's.
                continue
            if set(on_host(pod, value).split(",")) == set(
                on_host(our_pod, ours.get(flag) or "").split(",")
            ):
                continue
            if any(name in line and f"`--{flag}`" in line for line in comments):
                continue
            if flag in ours or default_of(kubekiln, version, name, flag) != value:
                lost.append(f"{name} --{flag}={value}, and here {ours.get(flag)}")
    assert compared > 60 and not lost, lost


@pytest.mark.parametrize(("config", "version", "named"), CASES)
def test_kubeadms_own_pods_give_a_master_that_may_join_them(kubekiln, config, version, named):
    pods = kubeadms_pods(kubekiln.folder, config, version)
    documents = yaml.safe_load_all((kubekiln.folder / config).read_text())
    cluster = next(it for it in documents if it["kind"] == "ClusterConfiguration")
    cluster["etcd"]["local"].pop("extraArgs", None)
    data = {"ClusterConfiguration": yaml.safe_dump(cluster)}
    settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "kubeadm-config"}}
    # As someone may have edited it on the master.
    pods["kube-scheduler"]["spec"]["containers"][0]["command"].append("--v=4")
    items = [{**settings, "data": data}, *pods.values()]
    listing = {"apiVersion": "v1", "kind": "List", "items": items}
    (kubekiln.folder / "running.yaml").write_text(yaml.safe_dump(listing))
    (kubekiln.folder / "new.csv").write_text("name,role,ip\nmaster,master,10.0.0.11\n")
    result = kubekiln.run("import", "running.yaml", "new.csv", *named, "--out", "new", check=False)
    left_over = re.findall(r"^warning\[not-imported\]: (.*)", result.stderr, re.M)
    assert all("address of one master" in line for line in left_over), result.stderr
    tree = kubekiln.render(kubekiln.folder / "new/cluster.yaml", format="tree") / "master"
    ours = {
        name: flags_of(yaml.safe_load((tree / f"etc/kubernetes/manifests/{name}.yaml").read_text()))
        for name in COMPONENTS
    }
    assert "https://10.0.0.10:2380" in ours["etcd"]["initial-cluster"]
    assert ours["kube-scheduler"]["v"] == "4"
    for flag in ("service-account-issuer", "secure-port", "service-cluster-ip-range"):
        assert ours["kube-apiserver"][flag] == flags_of(pods["kube-apiserver"])[flag]
