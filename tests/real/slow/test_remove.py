"""`remove` of a node that is not well."""

from harness.operated import listing, operated
from harness.process import wait_until


def test_no_pod_outlasts_it_where_containerd_is_stopped(tmp_path):
    with operated(tmp_path, {"nodes": listing("master-0", "minion-0")}) as cluster:
        minion = cluster.nodes["minion-0"]
        wait_until("kube-proxy", lambda: minion.run("pgrep", "-x", "kube-proxy"), 200)
        minion.run("systemctl", "stop", "containerd")
        assert minion.run("pgrep", "-x", "kube-proxy").stdout

        cluster.run("remove", "--node", "minion-0", "--yes", "--drain", "never")

        assert minion.run("pgrep", "-lx", "kubelet|kube-proxy|coredns", check=False).stdout == ""
