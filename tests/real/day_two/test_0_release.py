"""The cluster as the last release booted it, and the operator's way in."""

from day_two.cluster import ADDRESSES, MINION, MINION_IP


def test_the_configs_key_lets_core_in_and_sudo_makes_it_root(released_cluster):
    for name in ADDRESSES:
        result = released_cluster.run(name, "id -un && sudo id -un && uname -n")
        assert (result.stdout.split(), result.stderr) == (["core", "root", name], "")


def test_ssh_refuses_a_host_whose_key_it_does_not_know(released_cluster):
    known_hosts = released_cluster.ssh.known_hosts
    known = known_hosts.read_text()
    known_hosts.write_text(known.replace(MINION_IP, "another"))
    try:
        result = released_cluster.run(MINION, "true", check=False)
    finally:
        known_hosts.write_text(known)
    assert (result.returncode, "Host key verification failed" in result.stderr) == (255, True)
