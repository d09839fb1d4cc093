"""The update script shows why a pod ends, even if the kubelet has just started it again."""

import pytest

from harness import tools
from harness.netns import Netns

CLUSTER = {"kube_version": "v1.34.3", "nodes": {"m": {"role": "master", "ip": "10.0.0.10"}}}
LOGS = "/var/log/pods/kube-system_etcd-m_1/etcd"
# Takes the place of the script's last line. The runtime's answers are the test's.
ONLY_THE_WORDS = """
node_name() {{ echo m; }}
containers() {{ echo one; }}
running_containers() {{ echo {running}; }}
journalctl() {{ :; }}
began_at={update_began}
last_words /etc/kubernetes/manifests/etcd.yaml
"""


@pytest.mark.parametrize(
    ("running", "update_began", "expected"),
    [
        ("one", 100, ["run 1", "run 2"]),
        # It may have ended only after its log was read.
        ("", 100, ["run 1", "run 2"]),
        # The run before is the old config's.
        ("one", 250, ["run 2"]),
    ],
)
def test_the_run_before_the_newest_is_shown_too(kubekiln, running, update_began, expected):
    script = (kubekiln.render(CLUSTER, format="script") / "m.sh").read_text()
    ending = ONLY_THE_WORDS.format(running=running, update_began=update_began)
    with Netns(tree=kubekiln.render(CLUSTER, format="tree") / "m") as host:
        host.run("mkdir", "-p", LOGS)
        for run in range(3):
            host.run("tee", f"{LOGS}/{run}.log", stdin=f"2026-01-01T00:00:00Z stderr F run {run}\n")
            host.run("touch", f"--date=@{100 * (run + 1)}", f"{LOGS}/{run}.log")
        bash = tools.container_linux_programs() / "bash"
        said = host.run(bash, "-s", stdin=script[: script.rindex("\nmain ") + 1] + ending).stdout
    assert said.splitlines()[1:] == [f"  | {line}" for line in expected]
