"""What the cloud controller and the Cinder driver make for a cluster, which Heat knows nothing of.

The names and marks are those in the source of cloud-provider-openstack.
"""

from types import SimpleNamespace
from typing import Any


class Tenant:
    """Answers for Octavia, Neutron and Cinder in `clients`, which is a mock of Magnum's."""

    def __init__(self, clients: Any) -> None:
        self._balancers: dict[str, dict[str, str]] = {}
        self._groups: dict[str, dict[str, str]] = {}
        self._volumes: dict[str, SimpleNamespace] = {}
        octavia, neutron, volumes = clients.octavia(), clients.neutron(), clients.cinder().volumes
        octavia.load_balancer_list = lambda: {"loadbalancers": [*self._balancers.values()]}
        octavia.load_balancer_delete = lambda id, **_: self._balancers.pop(id)
        neutron.list_security_groups = lambda **_: {"security_groups": [*self._groups.values()]}
        neutron.delete_security_group = self._groups.pop
        volumes.list = lambda **_: [*self._volumes.values()]
        volumes.delete = self._volumes.pop

    def use(self, cluster: str) -> None:
        """A Service of the type LoadBalancer, and a claim."""
        balancer, group, volume = (f"{kind} of {cluster}" for kind in ("lb", "group", "volume"))
        self._balancers[balancer] = {
            "id": balancer,
            "description": f"Kubernetes external service default/web from cluster {cluster}",
            "provisioning_status": "ACTIVE",
            "vip_port_id": "port",
        }
        self._groups[group] = {
            "id": group,
            "name": "lb-sg-uid-default-web",
            "description": "Security Group for default/web Service LoadBalancer"
            f" in cluster {cluster}",
        }
        mark = {"cinder.csi.openstack.org/cluster": cluster}
        self._volumes[volume] = SimpleNamespace(id=volume, status="available", metadata=mark)

    def left(self) -> list[str]:
        return [*self._balancers, *self._groups, *self._volumes]
