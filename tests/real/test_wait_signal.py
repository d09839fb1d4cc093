"""The wait signal of user data that real Heat resolved, against mocks of Heat and the API."""

import json
from http.server import BaseHTTPRequestHandler

import pytest

from harness import consumers
from harness.heat import Cloud
from harness.kubekiln import Kubekiln
from harness.netns import Netns, wait_until
from harness.stacks import environments

PARAMS = {
    "kube_version": "v1.18.8",
    "tls_disabled": True,
    "addons": {"kubectl": {"command": ["/opt/bin/oc"]}},
}
SIGNAL = "/opt/kubekiln/bin/signal"


@pytest.fixture(scope="module")
def trees(tmp_path_factory, heat):
    """Each role's files, and the API's address."""
    folder = tmp_path_factory.mktemp("signal")
    out = Kubekiln(folder).render(PARAMS, format="heat", secrets=False)
    cloud = Cloud(heat_url="http://127.0.0.1:8004")
    stack = heat.create(out / "kubecluster.yaml", environments(out), cloud=cloud)
    found = {}
    for role in ("master", "minion"):
        config = folder / f"{role}.yaml"
        config.write_text(stack.servers[f"kube_{role}s.0.kube-{role}"].user_data)
        found[role] = consumers.cloud_init_files(config, folder / role)
    return found, stack.outputs["kube_masters_private"][0]


class Mock:
    """Answers as the API about one node, and takes signals as Heat."""

    def __init__(self, node, ready):
        self.ready, self.asked, self.signals, self.outages = ready, [], [], 1
        mock = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                mock.asked.append(self.path)
                condition = {"type": "Ready", "status": mock.ready, "message": 'no "CNI" yet'}
                self.answer(200, {"status": {"conditions": [condition]}})

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                mock.outages -= 1
                if mock.outages < 0:
                    mock.signals.append((self.path, self.headers["X-Auth-Token"], body))
                self.answer(200 if mock.outages < 0 else 503, {})

            def answer(self, status, body):
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

            def log_message(self, *_):
                pass

        node.serve(Handler, 6443)
        node.serve(Handler, 8004)


def test_success_comes_only_once_the_node_is_ready(trees):
    with Netns(trees[1], tree=trees[0]["minion"]) as node:
        mock = Mock(node, ready="False")
        signal = node.spawn(SIGNAL)
        wait_until("a second look at the node", lambda: len(mock.asked) >= 2)
        assert mock.outages == 1, "nothing is sent while the node is not Ready"
        mock.ready = "True"

        assert signal.wait() == 0
        ((path, token, body),) = mock.signals
        assert body == {"status": "SUCCESS", "reason": "kubernetes-minion-0: healthy"}
        assert path.endswith("/resources/wait_handle/signal")
        assert f'WAIT_TOKEN="{token}"' in node.path("/etc/kubekiln/signal.env").read_text()
        assert set(mock.asked) == {"/api/v1/nodes/kubernetes-minion-0"}
        assert node.path("/var/lib/kubekiln/signalled").exists()


def test_a_node_that_stays_unready_fails_with_the_kubelets_reason(trees):
    with Netns(trees[1], tree=trees[0]["minion"]) as node:
        node.run("sed", "-i", "s/^WAIT_SECONDS=.*/WAIT_SECONDS=2/", "/etc/kubekiln/signal.env")
        mock = Mock(node, ready="False")

        assert node.spawn(SIGNAL).wait() == 1
        reason = 'kubernetes-minion-0: not Ready: no "CNI" yet'
        assert [body for _, _, body in mock.signals] == [{"status": "FAILURE", "reason": reason}]


def test_the_reason_is_sent_while_the_token_lasts_however_long_heat_waits(trees):
    with Netns(trees[1], tree=trees[0]["minion"]) as node:
        node.run("sed", "-i", "s/^WAIT_SECONDS=.*/WAIT_SECONDS=7200/", "/etc/kubekiln/signal.env")
        # Each pause takes five minutes by the script's clock.
        clock = node.path("/run/clock")
        clock.write_text("sleep() { SECONDS=$((SECONDS + 300)); echo $SECONDS >/run/seconds; }")
        mock = Mock(node, ready="False")
        mock.outages = 0

        assert node.spawn("env", "BASH_ENV=/run/clock", SIGNAL).wait() == 1
        assert [body["status"] for _, _, body in mock.signals] == ["FAILURE"]
        assert 2400 < int(node.path("/run/seconds").read_text()) < 3600


def test_failed_addons_fail_the_stack_though_the_node_is_ready(trees):
    with Netns(trees[1], tree=trees[0]["master"]) as node:
        mock = Mock(node, ready="True")
        signal = node.spawn(SIGNAL)
        wait_until("a second look at the node", lambda: len(mock.asked) >= 2)
        node.run("/opt/kubekiln/bin/addons", check=False)

        assert signal.wait() == 1
        ((_, _, body),) = mock.signals
        assert body["status"] == "FAILURE"
        assert "the client /opt/bin/oc is missing" in body["reason"]
