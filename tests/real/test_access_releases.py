"""Older API servers take `audit` and `oidc` in the form that is rendered for them."""

import json

import pytest
import yaml

from harness import nodeos, tools
from harness.issuer import Issuer
from harness.netns import Netns
from harness.process import wait_until

MASTER_IP, CERTS, LOGS = "10.0.0.10", "/etc/kubernetes/ssl", "/var/log/kubernetes"
PASSWORD = "bm90LWZvci10aGUtbG9n"


def start_api(host, programs, etcd):
    host.run("/opt/kubekiln/bin/identify")
    host.run("/opt/kubekiln/bin/certificates")
    url = "https://127.0.0.1:2379"
    files = (f"--cert-file={CERTS}/etcd.pem", f"--key-file={CERTS}/etcd-key.pem")
    urls = (f"--listen-client-urls={url}", f"--advertise-client-urls={url}")
    host.spawn(etcd, "--data-dir=/run/etcd", *files, *urls)
    wait_until("etcd", lambda: host.listening("127.0.0.1", 2379), 120)
    pod = yaml.safe_load(host.path("/etc/kubernetes/manifests/kube-apiserver.yaml").read_text())
    program, *words = pod["spec"]["containers"][0]["command"]
    if not (programs / program.lstrip("/")).exists():
        program, *words = words
    host.spawn(programs / program.lstrip("/"), *words)


@pytest.mark.parametrize("version", ["1.9.6", "1.16.4", "1.18.8", "1.29.4"])
def test_a_token_logs_in_and_the_rotated_log_has_it_but_no_secret(kubekiln, tmp_path, version):
    programs, etcd = tools.kubernetes(version), tools.node_root() / "usr/bin/etcd"
    share = [programs.parent, etcd.parent, tmp_path]
    with Netns(MASTER_IP, hostname="one", layers=nodeos.layers(), share=share) as host:
        issuer = Issuer(host, MASTER_IP, tmp_path / "issuer")
        issuer.serve()
        later = {"required_claims": {"site": "hall-2"}, "signing_algs": ["RS256"]}
        layer = {
            "kube_version": f"v{version}",
            "nodes": {"one": {"role": "master", "ip": MASTER_IP}},
            "audit": {"policy": "request-response", "max_size": 1},
            "oidc": issuer.parameters(**({} if version == "1.9.6" else later)),
            **({"pod_security": "restricted"} if version == "1.29.4" else {}),
        }
        host.install(kubekiln.render(layer, format="tree") / "one")
        host.run("sh", "-c", f"mkdir -p {LOGS} && yes '' | head -c 1048000 >{LOGS}/audit.log")
        start_api(host, programs, etcd)

        def ask(path, *options):
            curl = ("curl", "--silent", "--cacert", f"{CERTS}/ca.pem", *options)
            return json.loads(host.run(*curl, f"https://127.0.0.1:6443/api/v1/{path}").stdout)

        def create(path, name, **rest):
            admin = ("--cert", f"{CERTS}/admin.pem", "--key", f"{CERTS}/admin-key.pem")
            body = json.dumps({"metadata": {"name": name}, **rest})
            return ask(path, *admin, "--header", "Content-Type: application/json", "--data", body)

        login = ("--header", f"Authorization: Bearer {issuer.token()}")
        wait_until("a login", lambda: ask("nodes", *login).get("code") == 403, 240, interval=1)
        create("namespaces", "audited")
        assert create("namespaces/audited/secrets", "one", data={"a": PASSWORD})["kind"] == "Secret"
        if "pod_security" in layer:
            create("namespaces/audited/serviceaccounts", "default")
            spec = {"containers": [{"name": "a", "image": "a"}]}
            assert "PodSecurity" in create("namespaces/audited/pods", "one", spec=spec)["message"]

        def log():
            text = host.run("sh", "-c", f"cat {LOGS}/*").stdout
            assert "/namespaces/audited/secrets" in text
            return text

        text = wait_until("the Secret's event", log)
        events = [json.loads(line) for line in text.split("\n")[:-1] if line]
        users = {event["user"].get("username"): event["user"].get("groups") for event in events}
        assert "oidc:ops" in users["oidc:ada"]
        assert {"name": "audited"}.items() <= next(
            event["responseObject"]["metadata"].items()
            for event in events
            if event.get("objectRef", {}).get("name") == "audited" and event["verb"] == "create"
        )
        assert PASSWORD not in text
        assert len(list(host.path(LOGS).iterdir())) > 1
