"""Logins, the audit log and the standards for pods."""

import base64
import json

import pytest

from harness.bed import BUSYBOX
from harness.process import wait_until
from production.api import Client

WHO_AM_I = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
REVIEW = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
LOG = "/var/log/kubernetes/audit.log"


def logged(cluster, text):
    """The events that have `text` in them, from the master's own disk."""

    def lines():
        return cluster.master.run("grep", "-F", text, LOG).stdout.splitlines()

    return [json.loads(line) for line in wait_until(f"{text} in the audit log", lines)]


@pytest.fixture(scope="module")
def ada(cluster):
    client = Client(cluster, cluster.issuer.token())
    wait_until("the provider to be known", lambda: client.do("POST", WHO_AM_I, REVIEW), 120)
    return client


def test_a_token_logs_in_with_its_groups_and_the_request_is_logged(cluster, ada):
    path = "/api/v1/namespaces/default/configmaps?labelSelector=asked-by-ada"
    assert ada.ask("GET", path)[0] == 403
    cluster.kubectl("create", "role", "reader", "--verb=list", "--resource=configmaps")
    cluster.kubectl("create", "rolebinding", "ops", "--role=reader", "--group=oidc:ops")
    wait_until("the group's rights", lambda: ada.do("GET", path))

    def statuses():
        return {event["responseStatus"]["code"] for event in logged(cluster, "asked-by-ada")}

    wait_until("both requests in the log", lambda: statuses() == {200, 403})
    user = logged(cluster, "asked-by-ada")[-1]["user"]
    assert (user["username"], user["groups"]) == ("oidc:ada", ["oidc:ops", "system:authenticated"])
    assert cluster.master.run("stat", "--format=%a", LOG).stdout == "600\n"


@pytest.mark.parametrize("fault", [{"aud": "other"}, {"site": "hall-3"}, {"key": "ca.key"}])
def test_other_tokens_do_not_log_in(cluster, ada, fault):
    assert Client(cluster, cluster.issuer.token(**fault)).ask("POST", WHO_AM_I, REVIEW)[0] == 401


def test_the_fullest_ready_policy_logs_bodies_but_none_that_holds_a_secret(cluster):
    kubectl, password = cluster.kubectl, "not-for-the-log"
    kubectl("create", "secret", "generic", "audited", f"--from-literal=password={password}")
    kubectl("get", "secret", "audited", "--output=json")
    kubectl("create", "configmap", "audited", f"--from-literal=password={password}")
    kubectl("create", "serviceaccount", "audited")
    token = kubectl("create", "token", "audited").stdout.strip()
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview"}
    kubectl("create", "--filename=-", stdin=json.dumps({**review, "spec": {"token": token}}))
    kubectl("annotate", "serviceaccount", "audited", "note=for-all-to-read")

    assert "responseObject" in logged(cluster, "for-all-to-read")[0]
    resources = {event["objectRef"]["resource"] for event in logged(cluster, '"name":"audited"')}
    assert resources >= {"secrets", "configmaps"}
    log = cluster.master.read(LOG)
    for secret in (password, base64.b64encode(password.encode()).decode(), token):
        assert secret not in log


def test_a_privileged_pod_is_refused_and_a_plain_one_gets_a_warning(cluster):
    wait_until("the default account", lambda: cluster.kubectl.get("serviceaccount/default"), 120)
    run = ("run", "trial", f"--image={BUSYBOX}")
    refusal = cluster.kubectl(*run, "--privileged", check=False)
    assert refusal.returncode != 0
    assert 'violates PodSecurity "baseline:latest": privileged' in refusal.stderr
    plain = cluster.kubectl(*run, "--dry-run=server")
    assert 'would violate PodSecurity "restricted:latest"' in plain.stderr


def test_kubekilns_own_pods_run_although_they_are_below_the_standard(cluster):
    def running():
        pods = cluster.kubectl.get("--namespace=kube-system", "pods")["items"]
        return [pod["metadata"]["name"] for pod in pods if pod["status"]["phase"] == "Running"]

    for start in ("kube-proxy-", "coredns-", "kube-apiserver-", "etcd-"):
        wait_until(start, lambda start=start: any(it.startswith(start) for it in running()), 240)
