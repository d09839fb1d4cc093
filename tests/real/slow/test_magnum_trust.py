"""A cluster of 0.2.0's driver boots in the bed, and an upgrade in Magnum 23 ends its trust."""

from harness import tools
from harness.bed import Bed, addresses, bed_parameters
from harness.bed.heat_mock import heat_api
from harness.bed.nova import Nova
from harness.classic import openstack
from harness.heat import BED_CLOUD
from harness.magnum import PREFIX, Conductor, install_driver
from harness.magnum.tenant import Tenant, template

VERSION = "v1.33.4"


def serve_magnum(conductor, bed, folder):
    """Where the nodes have their certificates signed."""
    authorities = openstack.Authorities(folder, addresses.SITE)
    authorities.close()
    authorities.pem = lambda kind, csr="", _days=0: conductor.pem(kind, csr)
    conductor.openstack_ca.write_text(authorities.openstack_ca)
    for service, name in (("identity", "auth_url"), ("container-infra", "magnum_url")):
        url = openstack.PARAMETERS[name].replace("127.0.0.1", addresses.SITE)
        conductor.openstack.public[service] = url
    return openstack.OpenStack(bed.site, authorities)


def test_its_secrets_tokens_and_pods_outlast_the_trust(heat, kubekiln, tmp_path):
    released = install_driver(tools.TESTS / "frozen/0.2.0/cluster/driver", 22, tmp_path / "old")
    own = {"cluster_name": "flatcar", "kube_version": VERSION, "kube_minors": []}
    package = kubekiln.render(bed_parameters(), own, format="magnum", secrets=False)
    signals = []
    with (
        Bed([VERSION]) as bed,
        Conductor(heat, released, tmp_path, site=bed.site, cloud=BED_CLOUD) as conductor,
    ):
        bed.site.serve(heat_api(signals, [], None), 8004)
        magnum = serve_magnum(conductor, bed, tmp_path)
        conductor.succeeds("create", template=template(VERSION), floating_ip_enabled=False)
        magnum.password = conductor.openstack.users["trustee"]["password"]
        tenant = Tenant(conductor, bed, kubekiln)
        tenant.boot(signals)
        tenant.start_web()
        token = tenant.kubectl("create", "token", "default", "--duration=2h").stdout.strip()

        conductor.restart(install_driver(package, 23, tmp_path / "new"))
        magnum.interfere = lambda _: 403
        Nova(heat, bed, None, signals)
        with tenant.writer() as writer:
            conductor.succeeds("upgrade")
            writer.wait_for_a_write()
            writer.assert_none_lost()

        assert tenant.versions() == {f"{PREFIX}-master-0": VERSION, f"{PREFIX}-minion-1": VERSION}
        assert tenant.members() == [f"{PREFIX}-master-0"] and not conductor.openstack.users
        tenant.assert_web_runs()
        review = (
            f"{{apiVersion: authentication.k8s.io/v1, kind: TokenReview, spec: {{token: {token}}}}}"
        )
        answer = tenant.kubectl("create", "--filename=-", "--output=yaml", stdin=f"---\n{review}")
        assert "authenticated: true" in answer.stdout
        assert not any(
            node.path("/etc/sysconfig/heat-params").exists() for node in bed.nodes.values()
        )
