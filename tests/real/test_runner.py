"""The real runner fails, and is killed, at each step of a plan that `apply` made.

A stand-in for systemctl keeps this quick, and the test starts the watch as systemd would.
test_update.py has real systemd start it.
"""

import re
import shlex

import pytest
from test_update_plan import service, stand_in

from harness import nodeos
from harness.netns import Netns

NODE = "master-0"
KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
POD = """\
apiVersion: v1
kind: Pod
metadata: {name: own}
spec: {containers: [{name: own, image: example/own}]}
"""
BASE = {"kube_version": "v1.33.4", "nodes": {NODE: {"role": "master", "ip": "10.0.0.10"}}}
OLD = {
    "users": {"ops": {"ssh_authorized_keys": [f"{KEY} old"], "password_hash": "$6$old$old"}},
    "kernel_arguments": ["quiet"],
    "files": {"/etc/leaving.conf": "1", "/etc/kubernetes/manifests/own.yaml": POD},
    "units": {"leaving.service": service("ExecStart=/bin/true")},
}
# A step of every kind.
NEW = {
    "users": {
        "ops": {
            "ssh_authorized_keys": [f"{KEY} new"],
            "password_hash": "$6$new$new",
            "groups": ["wheel"],
        }
    },
    "kernel_arguments": ["hugepages=8"],
    "files": {"/etc/coming/deep/a b.conf": {"content": "2", "owner": "ops", "mode": "0640"}},
    "units": {"coming.service": service("ExecStart=/bin/true"), "other.service": {"mask": True}},
    "extra_args": {"scheduler": {"v": 2}, "kubelet": {"v": 2}},
}
# All that the plan could touch, less the copies that the account tools keep.
STATE = r"""
find /etc /opt /home/ops /oem ! -name '*-' ! -name .pwd.lock ! -name '*.wants' \
  -printf '%p %m %u:%g %l\n' -type f -exec sha256sum {} + | grep -v /etc/shadow$ | sort
cut -d: -f1,2 /etc/shadow
grep -r . /run/units | sort
"""
# A new login, as `apply` makes it.
OPERATOR = "await_login() { :; }\n"


class Trial:
    """A node with the old config, and the script that `apply` would send it for the new."""

    def __init__(self, host, kubekiln):
        self.host = host
        host.run("mkdir", "/oem")
        host.run("tee", "/oem/grub.cfg", stdin='set linux_append="$linux_append quiet"\n')
        stand_in(host)
        self.path = {"PATH": f"/run/home:{host.env['PATH']}"}
        back, self.forth = (
            (kubekiln.render(BASE, layer, format="script") / f"{NODE}.sh").read_text()
            for layer in (OLD, NEW)
        )
        assert "is updated" in self.run(back).stdout
        self.old = self.state()

        sent = kubekiln.folder / "sent"
        bash = shlex.join(host.namespaces.command(["bash", "-s"], {**host.env, **self.path}))
        ssh = kubekiln.folder / "ssh"
        ssh.write_text(f"case $6 in probe) exec {bash} ;; prepare) cat >{sent} ;; esac; exit 3\n")
        options = ("--secrets", kubekiln.secrets(), "--ssh", f"sh {ssh}", "--yes")
        kubekiln.run("apply", *kubekiln.params(BASE, NEW), *options, check=False)
        self.program, _, _ = sent.read_text().rpartition("\nmain ")

    def run(self, script, *arguments):
        command = ("bash", "-s", "--", *arguments)
        result = self.host.run(*command, stdin=script, env=self.path, check=False)
        self.forget_disabled_units()
        return result

    def forget_disabled_units(self):
        """systemd knows nothing of a unit whose file is gone. The stand-in would."""
        self.host.run("sh", "-c", "grep -rl disabled /run/units | xargs -r rm")

    def update(self, fault=""):
        """The plan expects the old node, so it also refuses one that an undo has left otherwise."""
        return self.run(f'{self.program}\n{OPERATOR}{fault}\nmain "$@" </dev/null\n', "update")

    def steps(self):
        listing = 'expect() { :; }; describe; printf "%s\\n" "${step_texts[@]}"'
        return self.run(f"{self.program}\n{listing}\n").stdout.splitlines()

    def at_step(self, index, command):
        body = f"planned_describe; unset -f planned_describe; steps[{index}]={command}"
        return f'eval "planned_$(declare -f describe)"; describe() {{ {body}; }}'

    def watch(self):
        if self.host.path("/etc/systemd/system/kubekiln-watch.service").exists():
            unit = self.host.run("cat", "/etc/systemd/system/kubekiln-watch.service").stdout
            self.host.run(*re.search("ExecStart=(.*)", unit)[1].split(), env=self.path)
            self.forget_disabled_units()

    def state(self):
        return self.host.run("sh", "-c", STATE).stdout.splitlines()

    def outcome(self):
        return self.host.run("cat", "/var/lib/kubekiln/outcome").stdout


@pytest.fixture
def trial(kubekiln):
    tree = kubekiln.render(BASE, OLD, format="tree") / NODE
    with Netns(layers=nodeos.layers(), tree=tree) as host:
        yield Trial(host, kubekiln)


def test_the_plan_has_a_step_of_every_kind(trial):
    verbs = {step.split()[0] for step in trial.steps()}
    assert verbs >= {"update", "change", "write", "stop", "remove", "enable", "restart", "prove"}


def test_a_step_that_fails_is_named_and_all_before_it_are_undone(trial):
    for index, step in enumerate(trial.steps()):
        result = trial.update(trial.at_step(index, "'ls /no-such-file'"))
        assert result.returncode == 1, (step, result.stderr)
        assert f"#kubekiln rolled-back cannot {step}: ls: cannot access" in result.stdout
        assert trial.state() == trial.old, step


def test_the_watch_undoes_a_run_that_is_killed_at_any_step(trial):
    for index, step in enumerate(trial.steps()):
        assert trial.update(trial.at_step(index, "'kill -KILL $$'")).returncode != 0
        assert index == 0 or trial.state() != trial.old
        trial.watch()
        assert (
            trial.outcome() == f"rolled-back the update was interrupted: it was about to {step}\n"
        )
        assert trial.state() == trial.old, step


def test_a_run_that_is_killed_at_any_rename_ends_wholly_old_or_wholly_new(trial):
    """Each change to a file is a rename, so these are the moments at which the node differs."""
    ends = []
    while not ends or ends[-1] == trial.old:
        kill = f'((++renames != {len(ends) + 1})) || [ -z "$task" ] || kill -KILL $$'
        result = trial.update(f'mv() {{ command mv "$@" || return; {kill}; }}')
        assert result.returncode in (-9, 137), result.stderr
        trial.watch()
        ends.append(trial.state())
    assert len(ends) > 8
    assert trial.outcome() == "updated\n"
    assert trial.host.run("stat", "-c%U %a", "/etc/coming/deep/a b.conf").stdout == "ops 640\n"
    assert "is up to date" in trial.run(trial.forth).stdout


@pytest.mark.slow
def test_a_run_whose_copy_or_rename_fails_is_undone(trial):
    """A failure inside a step must not pass for success."""
    count = 0
    while True:
        count += 1
        fails = f'[ -z "$doing" ] || ((++calls != {count})) || {{ echo broken >&2; return 1; }}'
        tools = (f'{name}() {{ {fails}; command {name} "$@"; }}' for name in ("cp", "mv", "chown"))
        result = trial.update("\n".join(tools))
        if result.returncode == 0:
            break
        assert re.search("cannot .*: broken", result.stderr), result.stderr
        assert trial.state() == trial.old, result.stderr
    assert count > 20 and "broken" not in result.stderr
    assert "is up to date" in trial.run(trial.forth).stdout
