"""Says what an update did to a stack, from the calls that Heat made to the cloud."""

from collections.abc import Callable

from harness.heat import Call, HeatRefused, Stack

# The only changes to an existing resource that disturb no running node.
HARMLESS = {
    ("OS::Nova::Server", "user_data"),
    ("OS::Neutron::SecurityGroup", "rules"),
    ("OS::Neutron::Subnet", "dns_nameservers"),
    ("OS::Octavia::Listener", "allowed_cidrs"),
}
REFUSALS = ("immutable", "is invalid")


def is_harmless(call: Call) -> bool:
    return call.action == "update" and {(call.type, name) for name in call.changed} <= HARMLESS


def minions(calls: list[Call], action: str) -> set[str]:
    paths = [call.path.split(".") for call in calls if call.action == action]
    return {path[1] for path in paths if path[0] == "kube_minions"}


def outcome(update: Callable[[], Stack]) -> str:
    """The verdict in the words of the JSON report, with the indexes of minions that came or went.

    Fails if the update did anything else to a server, a port, an address or a network.
    """
    try:
        calls = update().calls
    except HeatRefused as refusal:
        assert any(words in str(refusal) for words in REFUSALS), refusal
        assert all(map(is_harmless, refusal.calls)), refusal.calls
        return "refused"
    added = minions(calls, "create")
    removed = minions(calls, "delete")
    assert not added & removed, calls
    for call in calls:
        comes_or_goes = call.action in ("create", "delete") and call.path.startswith(
            "kube_minions."
        )
        assert is_harmless(call) or comes_or_goes, call
    if removed:
        return f"minions-removed {' '.join(sorted(removed))}"
    if added:
        return f"minions-added {' '.join(sorted(added))}"
    if any(call.type != "OS::Nova::Server" for call in calls):
        return "changed-in-place"
    # Heat notes the new user data, and asks nothing of Nova.
    return "new-servers-only" if calls else "nothing"
