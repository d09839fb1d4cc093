"""The update script under an old bash: it does what the review says, and undoes it again.

A stand-in for systemctl makes this cheap enough for many changes. test_update.py has the real one.
"""

import contextlib
import re
import shutil

import pytest

from harness import consumers, tools
from harness.kubekiln import CHECKOUT
from harness.netns import Netns
from harness.process import CommandFailed

NODE = "master-0"
BASE = {"nodes": {NODE: {"role": "master", "ip": "10.0.0.10"}}}
SYSTEMS = {
    "container-linux": {"kube_version": "v1.17.9"},
    "flatcar": {"kube_version": "v1.33.4"},
    "fedora-coreos": {"kube_version": "v1.33.4", "os": "fedora-coreos"},
}
SYSTEMCTL = """\
#!/bin/sh
for unit; do :; done
state=/run/units/$unit
case $1 in
  is-enabled) cat "$state" ;;
  is-active) echo active ;;
  enable | disable) echo "$1d" >"$state" ;;
  mask) echo masked >"$state" ;;
  unmask) rm -f "$state" ;;
  try-restart) echo "restart-unit $unit" | tr -d '*' >>/run/restarts ;;
  restart) echo "restart-unit $unit" >>/run/restarts ;;
esac
"""
UNIT = "[Service]\nExecStart=/opt/bin/own\n\n[Install]\nWantedBy=multi-user.target\n"
POLICY = "/etc/kubernetes/config/policy.yaml"
CHANGES = {
    "proxy": {"https_proxy": "http://user:word@proxy.example:3128"},
    "names": {"api_extra_names": ["api.example"], "insecure_registry_url": "registry.example:5000"},
    "api": {"api_extra_names": ["10.0.0.5"]},
    "host": {
        "sysctls": {"vm.swappiness": 1},
        "ntp_servers": ["ntp.example"],
        "network": {"interface": "eno1", "mtu": 9000},
        "labels": {"tier": "web"},
    },
    "swap": {"swap": {"zram": True}},
    "mounts": {"mounts": {"/var/my-data": "/dev/null"}},
    "add-ons": {"addons": {"dns": False}},
    "flags": {
        "files": {POLICY: "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: None}]\n"},
        "extra_args": {"apiserver": {"audit-policy-file": POLICY}, "etcd": {"snapshot-count": 9}},
    },
    "units": {
        "files": {"/opt/bin/own": {"content": "#!/bin/sh\n", "mode": "0755"}},
        "units": {
            "own.service": {"content": UNIT, "enabled": True},
            "kubelet.service": {"dropins": {"own.conf": "[Service]\nNice=1\n"}},
            "sshd.service": {"dropins": {"own.conf": "[Service]\nNice=1\n"}},
            "other.service": {"mask": True},
        },
    },
}


SAID = {
    r"^restart the static pod (\S+)": "restart-pod",
    r"^stop the static pod (\S+)": "stop-pod",
    r"^stop (\S+)$": "stop-unit",
    r"^roll out (\S+)": "roll-out",
    r"^update the user (\S+)": "update-user",
    r"^reboot()": "reboot",
    # A script cannot do this step, and says so.
    r"^note: only 'kubekiln apply' changes the labels()": "update-node",
}


def stand_in(host):
    host.run("mkdir", "/run/units")
    for name, text in {
        "systemctl": SYSTEMCTL,
        "sleep": "#!/bin/sh\n",
        "wipefs": "#!/bin/sh\n",
        "ip": "#!/bin/sh\necho '2: eno1: <UP>'\n",
        # In place of the downloads.
        "unshare": "#!/bin/sh\n",
    }.items():
        host.run("install", "/dev/stdin", f"/run/home/{name}", stdin=text)


def run_script(host, script, *options):
    path = {"PATH": f"/run/home:{host.env['PATH']}"}
    old_bash = tools.container_linux_programs() / "bash"
    result = host.run(old_bash, "-s", "--", *options, stdin=script.read_text(), env=path)
    assert not result.stderr
    return result.stdout


def update(host, script):
    """What the script did, in the review's words."""
    host.path("/run/restarts").write_text("")
    said = run_script(host, script)
    steps = host.path("/run/restarts").read_text().splitlines()
    for pattern, action in SAID.items():
        steps += [f"{action} {name}".strip() for name in re.findall(pattern, said, re.M)]
    assert len(steps) == len(set(steps)), "something restarts twice"
    return set(steps)


@pytest.mark.parametrize(
    "system", ["flatcar", "fedora-coreos", pytest.param("container-linux", marks=pytest.mark.slow)]
)
def test_the_script_does_what_the_review_says(kubekiln, system):
    # A patch, since only that can be undone.
    newer = {"kube_version": "v1.17.17" if system == "container-linux" else "v1.33.5"}
    changes = {**CHANGES, "version": newer}
    if system == "fedora-coreos":
        changes = {"host": changes["host"]}
    base = kubekiln.params(BASE, SYSTEMS[system])
    tree, back = (kubekiln.render(*base, format=format) for format in ("tree", "script"))
    with Netns(tree=tree / NODE) as host:
        stand_in(host)
        update(host, back / f"{NODE}.sh")
        for name, change in changes.items():
            new = [*base, *kubekiln.params(change)]
            forth = kubekiln.render(*new, format="script")
            for scripts, review in ((forth, (base, new)), (back, (new, base))):
                expected = kubekiln.review(*review, NODE)
                assert expected, name
                assert update(host, scripts / f"{NODE}.sh") == expected, name

        for path, (mode, content) in consumers.files_in(tree / NODE).items():
            assert host.path(path).read_bytes() == content, path
            assert host.path(path).stat().st_mode & 0o7777 == mode, path
        assert not host.path(POLICY).exists() and not host.path("/etc/kubekiln/proxy.env").exists()


def service(*settings, **more):
    lines = ["[Service]", *settings, "[Install]", "WantedBy=multi-user.target", ""]
    return {"content": "\n".join(lines), "enabled": True, **more}


READERS = {
    "files": {
        "/etc/kubernetes/config/admission.yaml": "apiVersion: apiserver.config.k8s.io/v1\n"
        "kind: AdmissionConfiguration\nplugins: [{name: PodSecurity, path: psa.yaml}]\n",
        "/etc/kubernetes/config/psa.yaml": "kind: PodSecurityConfiguration\n"
        "apiVersion: pod-security.admission.config.k8s.io/v1\n",
    },
    "extra_args": {
        "apiserver": {"admission-control-config-file": "/etc/kubernetes/config/admission.yaml"}
    },
    "units": {
        "hidden.service": service("ExecStart=/bin/cat /etc/hidden.conf", secret=True),
        "folder.service": service("ExecStart=/bin/ls /etc/folder.d"),
        "glob.service": service("ExecStart=/bin/sh -c 'cat /etc/glob-*.conf'"),
        "any@.service": {"content": "[Service]\nExecStart=/bin/cat /etc/any-%i.conf\n"},
        "tick.service": {"content": "[Service]\nType=oneshot\nExecStart=/bin/true\n"},
    },
}
READ = {
    "/etc/hidden.conf": {"restart-unit hidden.service"},
    "/etc/folder.d/deep/a b.conf": {"restart-unit folder.service"},
    "/etc/glob-1.conf": {"restart-unit glob.service"},
    "/etc/any-one.conf": {"restart-unit any@.service"},
    "/etc/sysctl.d/50-own.conf": {"restart-unit systemd-sysctl.service"},
    "/etc/containerd/certs.d/r.example/client.cert": set(),
    "/etc/systemd/system/tick.service.d/own.conf": set(),
    "/etc/glob-1.conf.off": set(),
}


def test_a_reader_restarts_when_its_file_comes_and_when_it_goes(kubekiln):
    base = kubekiln.params(BASE, SYSTEMS["flatcar"], READERS)
    tree, back = (kubekiln.render(*base, format=format) for format in ("tree", "script"))
    with Netns(tree=tree / NODE) as host:
        stand_in(host)
        update(host, back / f"{NODE}.sh")
        changed = {"/etc/kubernetes/config/psa.yaml": {"restart-pod kube-apiserver"}}
        for path, expected in {**READ, **changed}.items():
            forth = kubekiln.render(*base, {"files": {path: "# new\n"}}, format="script")
            for scripts in (forth, back):
                assert update(host, scripts / f"{NODE}.sh") == expected, path
            assert host.path(path).exists() == (path in changed)


def test_files_that_a_release_wrote_are_removed_and_their_readers_restarted(kubekiln):
    frozen = CHECKOUT / "tests/frozen/0.1.0"
    parameters = frozen / "params/wide.yaml"
    without = {"http_proxy": None, "https_proxy": None, "addons": {"dns": False}}
    golden = kubekiln.folder / "tree"
    for folder in ("roles/master", f"nodes/{NODE}"):
        shutil.copytree(frozen / "golden/wide" / folder / "files", golden, dirs_exist_ok=True)
    # A golden tree has placeholders for the keys, and the script refuses to replace a CA.
    shutil.rmtree(golden / "etc/kubekiln/pki")
    script = kubekiln.render(parameters, without, format="script") / f"{NODE}.sh"
    with Netns(tree=golden) as host:
        stand_in(host)
        said = run_script(host, script, "--dry-run").splitlines()
    for line in (
        "remove /etc/kubekiln/proxy.env",
        "remove /etc/systemd/system/update-engine.service.d/20-kubekiln-proxy.conf",
        "restart update-engine.service",
        "restart kubekiln-download.service",
        "note: only 'kubekiln apply' deletes the objects that leave the add-ons",
    ):
        assert line in said


@pytest.mark.parametrize(
    ("sign", "advice"),
    [
        ("/run/systemd/system/kubekiln-start.service", "no longer applies its cloud-config"),
        ("/run/ostree-live", "runs from memory"),
    ],
)
def test_the_script_says_what_the_next_boot_does_to_a_change(kubekiln, sign, advice):
    base = kubekiln.params(BASE, SYSTEMS["flatcar"])
    script = kubekiln.render(*base, CHANGES["names"], format="script") / f"{NODE}.sh"
    with Netns(tree=kubekiln.render(*base, format="tree") / NODE) as host:
        host.run("install", "/bin/true", "/run/home/systemctl")
        assert advice not in run_script(host, script, "--dry-run")
        host.run("install", "-D", "/dev/null", sign)
        assert advice in run_script(host, script, "--dry-run")


# As an OEM's image has it, after Ignition has added `mitigations=off` and `quiet`.
GRUB = (
    'set oem_id="own"\nset linux_append="$linux_append flatcar.autologin mitigations=off quiet"\n'
)
OLD_ARGUMENTS = {"kernel_arguments": ["mitigations=off", "quiet"]}
NEW_ARGUMENTS = {"kernel_arguments": ["quiet", "hugepages=512"]}


def script_of(kubekiln, *layers, node=NODE):
    return kubekiln.render(*layers, format="script") / f"{node}.sh"


@contextlib.contextmanager
def node_with(kubekiln, *layers):
    with Netns(tree=kubekiln.render(*layers, format="tree") / NODE) as host:
        stand_in(host)
        update(host, script_of(kubekiln, *layers))
        yield host


def test_kernel_arguments_change_in_flatcars_boot_loader(kubekiln):
    base = kubekiln.params(BASE, SYSTEMS["flatcar"])
    with node_with(kubekiln, *base, OLD_ARGUMENTS) as host:
        host.run("sh", "-c", "mount -t tmpfs none /usr/share && mkdir /usr/share/oem")
        grub = host.path("/usr/share/oem/grub.cfg")
        grub.write_text(GRUB)

        def appended():
            """For these lines, the shell reads GRUB's language once `set` is gone."""
            lines = grub.read_text().replace("set ", "")
            return host.run("sh", "-c", lines + 'echo "$oem_id" $linux_append').stdout.split()

        review = kubekiln.review([*base, OLD_ARGUMENTS], [*base, NEW_ARGUMENTS], NODE)
        assert update(host, script_of(kubekiln, *base, NEW_ARGUMENTS)) == review == {"reboot"}
        assert appended() == ["own", "flatcar.autologin", "quiet", "hugepages=512"]
        assert "still needs a reboot" in run_script(host, script_of(kubekiln, *base, NEW_ARGUMENTS))
        update(host, script_of(kubekiln, *base))
        assert appended() == ["own", "flatcar.autologin"]


def test_kernel_arguments_change_through_rpm_ostree_and_are_tried_again_if_it_fails(kubekiln):
    base = kubekiln.params(BASE, SYSTEMS["fedora-coreos"])
    script = script_of(kubekiln, *base, NEW_ARGUMENTS)
    with node_with(kubekiln, *base, OLD_ARGUMENTS) as host:
        host.run("install", "/bin/false", "/run/home/rpm-ostree")
        with pytest.raises(
            CommandFailed, match="rolled back, and healthy again: cannot change the kernel"
        ):
            run_script(host, script)
        recorder = '#!/bin/sh\necho "$*" >>/run/asked\n'
        host.run("install", "/dev/stdin", "/run/home/rpm-ostree", stdin=recorder)
        assert update(host, script) == {"reboot"}
        assert host.path("/run/asked").read_text() == (
            "kargs --delete-if-present=mitigations=off --append-if-missing=hugepages=512\n"
        )


def test_a_node_of_the_last_release_learns_its_kernel_arguments(kubekiln):
    frozen = CHECKOUT / "tests/frozen/0.1.0"
    parameters, tree = frozen / "params/wide.yaml", kubekiln.folder / "tree"
    for folder in ("roles/minion", "nodes/minion-0"):
        shutil.copytree(frozen / "golden/wide" / folder / "files", tree, dirs_exist_ok=True)
    shutil.rmtree(tree / "etc/kubekiln/pki")
    with Netns(tree=tree) as host:
        stand_in(host)
        said = run_script(host, script_of(kubekiln, parameters, node="minion-0"), "--dry-run")
        assert "write /etc/kubekiln/provisioned" in said and "kernel argument" not in said
        changed = {"roles": {"minion": NEW_ARGUMENTS}}
        with pytest.raises(CommandFailed, match="update this node once with the old ones"):
            run_script(host, script_of(kubekiln, parameters, changed, node="minion-0"), "--dry-run")


ETCD_DISK = {"mounts": {"/var/lib/etcd": "/dev/null"}}


@pytest.mark.parametrize(
    "change",
    [
        {"ignition": {"passwd": {"groups": [{"name": "new"}]}}},
        {"mounts": {"/var/lib/etcd": "/dev/zero"}},
        {"mounts": {"/var/lib/etcd": None}},
    ],
)
def test_what_takes_reprovisioning_can_be_held_back(kubekiln, change):
    base = kubekiln.params(BASE, SYSTEMS["flatcar"], ETCD_DISK)
    patch = {"sysctls": {"vm.swappiness": 1}}
    script = script_of(kubekiln, *base, patch, change)
    with node_with(kubekiln, *base) as host:
        for _ in range(2):
            with pytest.raises(CommandFailed, match="make the other changes with --hold-back"):
                run_script(host, script)
            assert "hold back /etc/kubekiln/" in run_script(host, script, "--hold-back")
        assert host.path("/run/restarts").read_text().count("systemd-sysctl") == 1
        # Only the list of what kubekiln owns may have changed its order.
        left = run_script(host, script_of(kubekiln, *base, patch), "--dry-run").splitlines()[:-1]
        assert {line for line in left if "note:" not in line} <= {"write /etc/kubekiln/owned"}

        following = script_of(kubekiln, *base, {"service_cidr": "10.253.0.0/16"})
        with pytest.raises(CommandFailed, match="kubekiln apply --hold-back"):
            run_script(host, following, "--hold-back")
