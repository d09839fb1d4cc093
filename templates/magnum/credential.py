"""The application credential with which the driver and the cloud provider act for a cluster.

Magnum has no column for it. `container_version`, which no tenant can set, has its user, its ID and
a random word. Its secret follows from that word and the conductor's key, and is stored nowhere.
"""

import re
import secrets
from dataclasses import dataclass, field
from typing import Any

from keystoneauth1 import exceptions as keystone_errors
from keystoneauth1 import loading
from keystoneauth1.identity import v3
from oslo_config import cfg

from .cloud import Cloud
from .errors import NotYet, Refused, refuse
from .keys import Keys

RECORD = re.compile(r"credential (\S+) (\S+) (\S+)")
# A cluster has no use for these, and its masters hold the credential.
WITHHELD_ROLES = ("admin", "manager", "service")


@dataclass(frozen=True)
class Credential:
    user: str
    id: str
    secret: str = field(repr=False)


def secret_of(context: Any, cluster: Any, word: str) -> str:
    return Keys(context, cluster).derived(f"application credential {word}").hex()


def of(context: Any, cluster: Any) -> Credential | None:
    found = RECORD.fullmatch(cluster.container_version or "")
    return Credential(found[1], found[2], secret_of(context, cluster, found[3])) if found else None


def log_in(context: Any, cluster: Any) -> Cloud | None:
    """None without one that works. Keystone deletes it when its user leaves the project."""
    credential = of(context, cluster)
    if not credential:
        return None
    url = Cloud.of_magnum(cluster).keystone_url
    login = v3.ApplicationCredential(
        url,
        application_credential_id=credential.id,
        application_credential_secret=credential.secret,
    )
    session = loading.load_session_from_conf_options(cfg.CONF, "keystone_auth", auth=login)
    try:
        session.get_token()
    except (keystone_errors.Unauthorized, keystone_errors.NotFound):
        return None
    except (keystone_errors.ConnectionError, keystone_errors.HttpServerError) as error:
        raise NotYet("The identity service does not answer.") from error
    return Cloud(session, url, is_owner=True)


def create(context: Any, cluster: Any) -> Cloud:
    """In the caller's name, in place of any other."""
    caller = Cloud.of_caller(context, cluster)
    if not caller.is_owner:
        refuse("The cluster needs an application credential, so a member of its project must ask.")
    word = secrets.token_hex(4)
    roles = [role for role in context.roles if role.lower() not in WITHHELD_ROLES] or context.roles
    request = {
        "name": f"kubekiln-{cluster.uuid}-{word}",
        "description": f"For the cluster {cluster.name}. Magnum deletes it with the cluster.",
        "secret": secret_of(context, cluster, word),
        "roles": [{"name": role} for role in roles],
    }
    path = f"/users/{context.user_id}/application_credentials"
    try:
        made = caller.call("identity", path, "POST", json={"application_credential": request})
    except Refused as error:
        fix = "Log in with a password, or with an unrestricted application credential."
        refuse(f"The cluster needs an application credential of its own. {error} {fix}")
    delete(cluster)
    made_id = made["application_credential"]["id"]
    cluster.container_version = f"credential {context.user_id} {made_id} {word}"
    cluster.save()
    return log_in(context, cluster) or refuse("Keystone does not accept the new credential.")


def require(context: Any, cluster: Any) -> Cloud:
    return log_in(context, cluster) or create(context, cluster)


def or_caller(context: Any, cluster: Any) -> Cloud:
    """For what an administrator, or an autoscaler, may do without being able to make one."""
    try:
        return require(context, cluster)
    except Refused:
        return Cloud.of_caller(context, cluster)


def delete(cluster: Any) -> None:
    """As Magnum's own user, since a credential cannot delete itself."""
    if found := RECORD.fullmatch(cluster.container_version or ""):
        path = f"/users/{found[1]}/application_credentials/{found[2]}"
        Cloud.of_magnum(cluster).delete("identity", path)
