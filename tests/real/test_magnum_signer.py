"""The certificate script with Magnum as the signer."""

import base64
import contextlib
import threading

import pytest
import yaml

from harness import nodeos
from harness.classic import ClassicNode, connect
from harness.classic.openstack import PARAMETERS, TOKEN, Authorities, OpenStack
from harness.netns import Netns
from harness.process import run

CERTS = "/srv/kube/tls"
SCRIPT = "/opt/kubekiln/bin/certificates"
MASTER, MINION = "10.0.0.10", "10.0.0.20"
NODES = {"master": {"role": "master", "ip": MASTER}, "minion": {"role": "minion", "ip": MINION}}
LOGIN, SIGNING = "POST /v3/auth/tokens", "POST /v1/certificates"


@pytest.fixture(scope="module")
def authorities(tmp_path_factory):
    with contextlib.closing(Authorities(tmp_path_factory.mktemp("cloud"))) as made:
        yield made


@pytest.fixture
def render(kubekiln, authorities):
    def render(**changes):
        usual = {"kube_version": "v1.9.6", "kube_certs_path": CERTS, "nodes": NODES}
        given = {**usual, **PARAMETERS, "openstack_ca": authorities.openstack_ca, **changes}
        return kubekiln.render(given, format="tree", secrets=False)

    return render


@pytest.fixture
def start(render, authorities):
    """Gives a classic node that knows its name, and the cloud that it sees."""
    with contextlib.ExitStack() as nodes:

        def start(name, **changes):
            node = nodes.enter_context(ClassicNode(render(**changes) / name, "1.9.6"))
            node.script("identify")
            return node, OpenStack(node, authorities)

        yield start


def failure(node, patience=60):
    result = node.script("certificates", check=False, patience=patience)
    assert result.returncode != 0
    said = result.stdout + result.stderr + node.path("/run/kubekiln/certificates.error").read_text()
    for secret in (PARAMETERS["trustee_password"], PARAMETERS["trust_id"], TOKEN):
        assert secret not in said
    return node.path("/run/kubekiln/certificates.error").read_text()


def public_half(key):
    return run(["openssl", "pkey", "-pubout"], stdin=key).stdout


def test_cluster_runs_on_magnums_certificates_and_a_key_made_from_a_number(start):
    number = "0123456789abcdef" * 4
    master, cloud = start("master", service_account_key=number)
    minion, minions_cloud = start("minion", service_account_key=number)
    connect({MASTER: master, MINION: minion})
    for node, seen in ((master, cloud), (minion, minions_cloud)):
        node.script("certificates")
        assert seen.requests.count(LOGIN) == 1
        before, asked = node.snapshot(CERTS), len(seen.requests)
        node.script("certificates")
        assert (node.snapshot(CERTS), len(seen.requests)) == (before, asked)
    assert not minion.path("/etc/kubekiln/pki").exists()
    key = master.path(f"{CERTS}/service-account-key.pem").read_text()
    assert bytes.fromhex(number) in base64.b64decode(key.split("-----")[2])

    master.start_api()
    master.start_pod("kube-controller-manager")
    assert minion.get("service", "kubernetes", user="worker")["kind"] == "Service"
    assert master.service_account_works("default")


def test_service_account_key_in_pem_signs_tokens(render, start):
    rsa = run(["openssl", "genpkey", "-algorithm", "RSA"]).stdout
    master, _ = start("master", service_account_key=rsa)
    connect({MASTER: master})
    master.script("certificates")
    assert master.path(f"{CERTS}/service-account.pem").read_text() == public_half(rsa)

    # In PKCS #8, which the script has to convert.
    ec = run(
        ["openssl", "genpkey", "-algorithm", "EC", "-pkeyopt", "ec_paramgen_curve:P-256"]
    ).stdout
    master.install(render(service_account_key=ec) / "master")
    master.script("certificates")
    assert master.path(f"{CERTS}/service-account.pem").read_text() == public_half(ec)
    master.start_api()
    master.start_pod("kube-controller-manager")
    assert master.service_account_works("default")


def test_untrusted_cloud_is_told_nothing(start):
    node, cloud = start("minion", openstack_ca=None)
    assert "set openstack_ca" in failure(node)
    assert cloud.requests == []


@pytest.mark.parametrize(
    "store",
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem"],
    ids=["flatcar", "fedora"],
)
def test_the_systems_cas_stay_trusted_beside_the_clouds_own(start, authorities, store):
    unrelated = ("-newkey", "ed25519", "-nodes", "-keyout", "/dev/null", "-subj", "/CN=other")
    node, cloud = start("minion", openstack_ca=run(["openssl", "req", "-x509", *unrelated]).stdout)
    # curl would find the store of the test's Debian by itself.
    node.run("rm", "-r", "/etc/ssl/certs")
    node.run("install", "-D", "/dev/stdin", store, stdin=authorities.openstack_ca)
    node.script("certificates")
    assert SIGNING in cloud.requests


def test_wrong_password_is_reported_and_not_tried_again(start):
    node, cloud = start("minion", trustee_password="wrong")
    assert "Keystone refused with HTTP 401" in failure(node)
    assert cloud.requests == [LOGIN]


def test_refusal_leaves_no_certificate_and_the_next_run_recovers(start):
    node, cloud = start("minion")
    cloud.interfere = lambda request: 403 if request == SIGNING else None
    assert "Magnum refused with HTTP 403" in failure(node)
    cloud.interfere = lambda request: 200 if request == SIGNING else None
    assert "holds no certificate" in failure(node)
    cloud.interfere = lambda request: 503 if request == SIGNING else None
    assert "Magnum gives no answer (HTTP 503)" in failure(node, patience=0)
    assert set(node.snapshot(CERTS)) == {"ca.pem", "etcd-ca.pem", "etcd-client-key.pem"}

    outage = iter([503])
    cloud.interfere = lambda _: next(outage, None)
    node.script("certificates")
    assert "worker.pem" in node.snapshot(CERTS)
    assert not node.path("/run/kubekiln/certificates.error").exists()


def test_run_that_was_killed_is_finished_by_the_next(start):
    node, cloud = start("master")
    reached, killed = threading.Event(), threading.Event()

    def hold_the_third_signing(_):
        if cloud.requests.count(SIGNING) == 3:
            reached.set()
            killed.wait(120)

    cloud.interfere = hold_the_third_signing
    first = node.spawn(SCRIPT)
    assert reached.wait(120)
    first.stop()
    killed.set()
    half = node.snapshot(CERTS)
    assert "worker.pem" in half and "etcd.pem" not in half

    node.script("certificates")
    whole = node.snapshot(CERTS)
    assert half.items() < whole.items()
    leaves = [name for name in whole if name.endswith(".request")]
    assert cloud.requests.count(SIGNING) == len(leaves) + 1
    # A lone master makes this key, and must keep it.
    node.script("certificates")
    assert "service-account-key.pem" in whole and node.snapshot(CERTS) == whole


def test_node_whose_clock_is_behind_takes_its_certificates(start):
    node, cloud = start("minion")
    cloud.days_ahead = 3
    node.script("certificates")
    assert "worker.pem" in node.snapshot(CERTS)


def test_current_master_makes_its_encryption_key_once(render, authorities):
    # The longest name, which with its prefix is more than OpenSSL allows in a subject by default.
    name = "m" * 63
    current = {"kube_version": "v1.34.3", "nodes": {name: NODES["master"]}}
    with Netns(layers=nodeos.layers(), tree=render(**current) / name) as node:
        OpenStack(node, authorities)
        node.run("/opt/kubekiln/bin/identify")
        node.run(SCRIPT)
        subject = node.run("openssl", "x509", "-noout", "-subject", "-in", f"{CERTS}/worker.pem")
        assert f"system:node:{name}" in subject.stdout

        file = node.path(f"{CERTS}/encryption.yaml")
        made = file.read_text()
        key = yaml.safe_load(made)["resources"][0]["providers"][0]["secretbox"]["keys"][0]["secret"]
        assert len(base64.b64decode(key)) == 32
        assert file.stat().st_mode & 0o777 == 0o600
        node.run(SCRIPT)
        # As on a blank master that takes this one's place, and is to read its snapshots.
        file.unlink()
        node.run(SCRIPT)
        node.install(render(**current, encryption_key=key) / name)
        node.run(SCRIPT)
        node.install(render(**current, encryption_key="A" * 43 + "=") / name)
        refused = node.run(SCRIPT, check=False)
        assert refused.returncode != 0 and "has another key" in refused.stderr
        assert file.read_text() == made
