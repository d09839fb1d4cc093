"""The update script refuses the steps of Kubernetes and etcd that the review does."""

import json

import pytest

from harness import consumers, tools
from harness.netns import Netns

NODES = {
    "nodes": {
        "master-0": {"role": "master", "ip": "10.0.0.10"},
        "minion-0": {"role": "minion", "ip": "10.0.0.20"},
    }
}
# Takes the place of the script's last line, which runs it.
ONLY_THE_CHECK = 'describe; echo "${due[migration]:-no} ${due[snapshot]:-no}"\n'


def release(version, etcd=None):
    images = {"images": {"etcd": f"10.3.5.1:5000/etcd:{etcd}"}} if etcd else {}
    return {"kube_version": version, **images}


# From one node, each step with the kind of its refusal, or else with whether etcd migrates its
# data and whether it is saved first.
STEPS = {
    "current": (
        "master-0",
        release("v1.33.4"),
        [
            (release("v1.33.1"), "no no"),
            (release("v1.33.4", "3.5.16-0"), "no no"),
            (release("v1.34.3"), "yes yes"),
            (release("v1.34.3", "v3.5.32"), "no yes"),
            (release("v1.33.4", "latest"), "yes yes"),
            (release("v1.35.0"), "skipped-minor"),
            (release("v1.32.3"), "downgrade"),
            (release("v1.33.4", "3.7.0-0"), "etcd-skipped-minor"),
            (release("v1.33.4", "v3.4.37"), "etcd-downgrade"),
        ],
    ),
    "etcd 3.5.25": (
        "master-0",
        release("v1.33.4", "3.5.25-0"),
        [(release("v1.34.3"), "etcd-patch-too-old")],
    ),
    "etcd 3.5.26": ("master-0", release("v1.33.4", "v3.5.26"), [(release("v1.34.3"), "yes yes")]),
    "etcd 3.6.10": (
        "master-0",
        release("v1.36.1", "v3.6.10"),
        [(release("v1.37.0"), "etcd-patch-too-old")],
    ),
    "etcd 3.6.11": ("master-0", release("v1.36.1", "v3.6.11"), [(release("v1.37.0"), "yes yes")]),
    "minion": (
        "minion-0",
        release("v1.34.3"),
        [(release("v1.35.0"), "no no"), (release("v1.33.4"), "downgrade")],
    ),
    "classic": (
        "master-0",
        release("v1.9.6_coreos.0"),
        [
            (release("v1.10.5_coreos.0"), "no yes"),
            (release("v1.9.6_coreos.0", "v3.4.16"), "yes yes"),
            (release("v1.11.2_coreos.0"), "skipped-minor"),
            (release("v1.8.15_coreos.0"), "downgrade"),
            (release("v1.9.6_coreos.0", "v3.2.21"), "etcd-downgrade"),
            (release("v1.34.3"), "reprovision"),
        ],
    ),
}


def old_bash(host, script, *options):
    bash = tools.container_linux_programs() / "bash"
    return host.run(bash, "-s", "--", *options, stdin=script, check=False)


def verdict(kubekiln, host, node, stored, layers):
    """As in STEPS. `stored` is the user data that the node booted from."""
    wanted = kubekiln.folder / "wanted"
    one = ("render", *layers, "--secrets", kubekiln.secrets(), "--node", node)
    wanted.write_text(kubekiln.run(*one).stdout)
    review = kubekiln.run("diff", stored, wanted, "--report", "json", check=False)
    report = json.loads(review.stdout)
    takes = [step["action"] for group in report["running_nodes"] for step in group["takes"]]
    refused = [step["kind"] for step in report["refused"]] + ["reprovision"] * (
        "reprovision" in takes
    )
    script = kubekiln.run(*one, "--format", "script").stdout
    if refused:
        result = old_bash(host, script)
        subject = {"etcd": "only etcd", "repr": "reprovisioning"}.get(refused[0][:4], "Kubernetes")
        assert (result.returncode, subject in result.stderr) == (2, True), result.stderr
        return refused[0]
    result = old_bash(host, script[: script.rindex("\nmain ") + 1] + ONLY_THE_CHECK)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.endswith("yes\n") == ("snapshot" in takes)
    return result.stdout.strip()


@pytest.mark.parametrize("start", STEPS)
def test_the_script_and_the_review_agree(kubekiln, start):
    node, old, steps = STEPS[start]
    tree = kubekiln.render(NODES, old, format="tree") / node
    stored = kubekiln.folder / "stored"
    stored.write_text(kubekiln.run("render", *kubekiln.params(NODES, old), "--node", node).stdout)
    with Netns(tree=tree) as host:
        for new, expected in steps:
            layers = kubekiln.params(NODES, new)
            assert verdict(kubekiln, host, node, stored, layers) == expected, new
        for path, (_, content) in consumers.files_in(tree).items():
            assert host.path(path).read_bytes() == content, f"a refused script changed {path}"
