"""`secrets init` with keys that openssl and kubeadm made, judged by openssl and by Kubernetes."""

import base64
import json
import time

import pytest
import yaml
from test_current_components import IPV4, VERSIONS, Host, parameters

from harness import nodeos, tools
from harness.netns import Netns
from harness.process import run, wait_until

KEYS = {
    "RSA in PKCS#1": ("genrsa -traditional -out ca.key 2048", "RSA PRIVATE KEY"),
    "RSA in PKCS#8": ("genpkey -algorithm RSA -out ca.key", "PRIVATE KEY"),
    "P-256 in SEC1": ("ecparam -name prime256v1 -genkey -out ca.key", "EC PRIVATE KEY"),
    "P-384 in SEC1": ("ecparam -name secp384r1 -genkey -noout -out ca.key", "EC PRIVATE KEY"),
    "P-256 in PKCS#8": (
        "genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out ca.key",
        "PRIVATE KEY",
    ),
}
NEW_KEY = KEYS["P-256 in SEC1"][0]
NEW_CA = "req -x509 -key ca.key -subj /C=DE/O=Example/CN=Example-CA -days 400 -out ca.crt"


def openssl(kubekiln, *lines):
    return [run(["openssl", *line.split()], cwd=kubekiln.folder).stdout for line in lines][-1]


def adopt(kubekiln):
    options = ("--ca-cert", "ca.crt", "--ca-key", "ca.key")
    return kubekiln.run("secrets", "init", "secrets.yaml", *options, check=False)


@pytest.mark.parametrize("form", KEYS)
def test_an_adopted_ca_signs_what_openssl_accepts(kubekiln, form):
    make, label = KEYS[form]
    openssl(kubekiln, make, NEW_CA)
    assert f"BEGIN {label}" in (kubekiln.folder / "ca.key").read_text()
    result = adopt(kubekiln)
    assert result.returncode == 0, result.stderr

    bundle = yaml.safe_load(kubekiln.secrets().read_text())
    assert bundle["ca"]["certificate"] == (kubekiln.folder / "ca.crt").read_text()
    kubeconfig = kubekiln.kubeconfig({"kube_version": "v1.34.3", "api_address": "10.0.0.10"})
    admin = yaml.safe_load(kubeconfig.read_text())["users"][0]["user"]["client-certificate-data"]
    (kubekiln.folder / "admin.crt").write_bytes(base64.b64decode(admin))
    (kubekiln.folder / "minion.crt").write_text(bundle["minion"]["certificate"])
    verdict = openssl(kubekiln, "verify -purpose sslclient -CAfile ca.crt admin.crt minion.crt")
    assert verdict == "admin.crt: OK\nminion.crt: OK\n"


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        ([NEW_KEY], "the key does not match the certificate"),
        ([KEYS["RSA in PKCS#1"][0]], "the key does not match the certificate"),
        ([f"{NEW_CA} -addext basicConstraints=CA:FALSE"], "is not a CA's"),
        ([f"{NEW_CA} -addext keyUsage=digitalSignature"], "may not sign certificates"),
        (
            ["genrsa -aes128 -passout pass:word -out ca.key", f"{NEW_CA} -passin pass:word"],
            "passph",
        ),
        (["genrsa -out ca.key 1024", NEW_CA], "2,048 to 4,096 bits"),
        (["genpkey -algorithm ed25519 -out ca.key", NEW_CA], "P-256 or P-384"),
    ],
)
def test_an_unusable_ca_is_refused_and_nothing_is_written(kubekiln, spoil, reason):
    openssl(kubekiln, NEW_KEY, NEW_CA, *spoil)
    result = adopt(kubekiln)
    assert (result.returncode, reason in result.stderr) == (2, True), result.stderr
    assert not (kubekiln.folder / "secrets.yaml").exists()


@pytest.mark.parametrize("algorithm", ["RSA-2048", "ECDSA-P256"])
def test_what_kubeadms_keys_issued_is_accepted_after_adoption(kubekiln, algorithm):
    pki, config = kubekiln.folder / "pki", kubekiln.folder / "kubeadm.yaml"
    cluster = {"certificatesDir": str(pki), "encryptionAlgorithm": algorithm}
    documents = {
        "InitConfiguration": {"localAPIEndpoint": {"advertiseAddress": IPV4[0]}},
        "ClusterConfiguration": {**cluster, "kubernetesVersion": "v1.34.3"},
    }
    head = {"apiVersion": "kubeadm.k8s.io/v1beta4"}
    config.write_text(
        yaml.safe_dump_all({**head, "kind": kind, **rest} for kind, rest in documents.items())
    )
    with Netns(IPV4[0], share=[kubekiln.folder]) as host:
        made = ("init", "phase", "certs", "all", "--config", config)
        host.run(tools.kubernetes("1.34.3") / "kubeadm", *made)
    result = kubekiln.run("secrets", "init", "secrets.yaml", "--kubeadm-pki", pki)
    assert "warning" not in result.stderr

    layer = parameters(VERSIONS[-1], [IPV4])
    # Also with a second key beside kubeadm's.
    for _ in range(2):
        tree = kubekiln.render(layer, format="tree") / "one"
        with Netns(IPV4[0], tree=tree, layers=nodeos.layers()) as host:
            host.run("/opt/kubekiln/bin/identify")
            host.run("/opt/kubekiln/bin/certificates")
            for ca, leaf in (
                ("ca", "apiserver-kubelet-client"),
                ("etcd-ca", "apiserver-etcd-client"),
                ("front-proxy-ca", "front-proxy-client"),
            ):
                verify = ("openssl", "verify", "-CAfile", f"/etc/kubernetes/ssl/{ca}.pem")
                host.run(*verify, stdin=(pki / f"{leaf}.crt").read_text())
            accepted = host.run("cat", "/etc/kubernetes/ssl/service-account.pem").stdout
            assert accepted.startswith((pki / "sa.pub").read_text())
        kubekiln.run("secrets", "rotate", "secrets.yaml", "ca", "service-account-key")
    assert accepted.count("BEGIN PUBLIC KEY") == 2


def adopt_chains(kubekiln):
    """Gives each of the three CAs a chain of its own, root first, with names that repeat `DC`."""
    (kubekiln.folder / "ca.ext").write_text("basicConstraints=critical,CA:TRUE\n")
    options = []
    for name in ("ca", "etcd-ca", "front-proxy-ca"):
        new = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /DC=com/DC=example/CN="
        openssl(
            kubekiln,
            f"req -x509 {new}{name}-root -keyout {name}-root.key -out {name}-root.crt",
            f"req {new}{name} -keyout {name}.key -out {name}.csr",
            f"x509 -req -in {name}.csr -CA {name}-root.crt -CAkey {name}-root.key"
            f" -extfile ca.ext -days 400 -out {name}.crt",
        )
        chain = [(kubekiln.folder / f"{name}{part}.crt").read_text() for part in ("-root", "")]
        (kubekiln.folder / f"{name}.chain").write_text("".join(chain))
        options += [f"--{name}-cert", f"{name}.chain", f"--{name}-key", f"{name}.key"]
    assert "will trust all" in kubekiln.run("secrets", "init", "secrets.yaml", *options).stderr


def add_namesakes(kubekiln):
    """Appends to each CA another of the same name, as when two clusters trust each other."""
    bundle = yaml.safe_load(kubekiln.secrets().read_text())
    other = yaml.safe_load(kubekiln.run("secrets", "init", "-").stdout)
    for name in ("ca", "etcd_ca", "front_proxy_ca"):
        bundle[name]["certificate"] += other[name]["certificate"]
    kubekiln.secrets().write_text(yaml.safe_dump(bundle))


@pytest.mark.parametrize("prepare", [adopt_chains, add_namesakes])
def test_kubernetes_signs_with_a_ca_of_several_certificates_and_sees_every_group(kubekiln, prepare):
    prepare(kubekiln)
    layer = parameters(VERSIONS[-1], [IPV4])
    tree = kubekiln.render(layer, format="tree") / "one"
    groups = ["dev", "ops:night", "a-third"]
    options = ["--user=alice", *(f"--group={group}" for group in groups)]
    kubeconfig = kubekiln.run("secrets", "kubeconfig", *kubekiln.params(layer), *options).stdout
    request = openssl(kubekiln, NEW_KEY, "req -new -key ca.key -subj /CN=bob")
    spec = {
        "request": base64.b64encode(request.encode()).decode(),
        "signerName": "kubernetes.io/kube-apiserver-client",
        "usages": ["client auth"],
    }
    csr = {"apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest"}

    with Host(VERSIONS[-1], [IPV4], tree) as host:
        host.run("/opt/kubekiln/bin/identify")
        host.run("/opt/kubekiln/bin/certificates")
        for name in ("etcd", "kube-apiserver", "kube-controller-manager"):
            host.start_static_pod(name)()
        body = json.dumps({**csr, "metadata": {"name": "bob"}, "spec": spec})
        host.kubectl("create", "-f-", stdin=body)
        host.kubectl("certificate", "approve", "bob")
        get = ("get", "csr/bob", "-ojsonpath={.status.certificate}")
        signed = wait_until("the signer", lambda: host.kubectl(*get).stdout)
        verify = ("openssl", "verify", "-CAfile", "/etc/kubernetes/ssl/ca.pem")
        host.run(*verify, stdin=base64.b64decode(signed).decode())

        host.path("/run/alice").write_text(kubeconfig)
        whoami = ("--kubeconfig=/run/alice", "auth", "whoami", "-ojson")
        user = json.loads(host.kubectl(*whoami).stdout)["status"]["userInfo"]
        assert (user["username"], user["groups"]) == ("alice", [*groups, "system:authenticated"])


@pytest.mark.parametrize("prepare", [adopt_chains, add_namesakes])
def test_the_openssl_of_container_linux_signs_with_a_ca_of_several_certificates(kubekiln, prepare):
    prepare(kubekiln)
    nodes = {"one": {"role": "master", "ip": IPV4[0]}}
    tree = kubekiln.render({"kube_version": "v1.18.8", "nodes": nodes}, format="tree") / "one"
    old = tools.container_linux_programs()
    with Netns(IPV4[0], tree=tree, layers=nodeos.layers(), share=[old.parent]) as host:
        host.env["PATH"] = f"{old}:{host.env['PATH']}"
        assert "1.0.2" in host.run("openssl", "version").stdout
        host.run("/opt/kubekiln/bin/identify")
        assert "apiserver.pem" in host.run("/opt/kubekiln/bin/certificates").stdout
        assert "issued" not in host.run("/opt/kubekiln/bin/certificates").stdout


@pytest.mark.parametrize("version", ["v1.18.8", VERSIONS[-1]])
def test_what_a_master_signs_is_valid_after_its_clock_is_set_back(kubekiln, version):
    nodes = {"one": {"role": "master", "ip": IPV4[0]}}
    tree = kubekiln.render({"kube_version": version, "nodes": nodes}, format="tree") / "one"
    old, certs = tools.container_linux_programs(), "/etc/kubernetes/ssl"
    with Netns(IPV4[0], tree=tree, layers=nodeos.layers(), share=[old.parent]) as host:
        path = f"{old}:{host.env['PATH']}" if version == "v1.18.8" else host.env["PATH"]
        for script in ("identify", "certificates"):
            host.run(f"/opt/kubekiln/bin/{script}", env={"PATH": path})
        for name, ca in (("apiserver", "ca"), ("admin", "ca"), ("etcd", "etcd-ca")):
            verify = ("-CAfile", f"{certs}/{ca}.pem", f"{certs}/{name}.pem")
            for hours, is_valid in ((-23, True), (364 * 24, True), (366 * 24, False)):
                then = ("-attime", str(int(time.time()) + hours * 3600))
                result = host.run("openssl", "verify", *then, *verify, check=False)
                assert (result.returncode == 0) == is_valid, result.stderr
