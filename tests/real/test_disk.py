"""Writing on a disk that is full, a call that fails, or a kill: nothing changes, nothing leaks."""

import itertools
import os
import shutil

import pytest

from harness import machine, tools
from harness.netns import Netns
from harness.process import run

CLUSTER = """kube_version: v1.34.3
allow: [diskless-master]
nodes:
  m: {role: master, ip: 10.0.0.10, mac: "52:54:00:00:00:10"}
"""
OLD = "  old: {role: minion}\nfiles: {/etc/a/b: x, /etc/c: x, /etc/gone/d: x}\n"
# A node goes, one comes, and a file and a folder take each other's place.
# The new folders need more inodes than pruning frees.
DEEP = "/etc/c" + "/e" * 40
NEW = f"  new: {{role: minion}}\nfiles: {{/etc/a: y, {DEEP}: y}}\napi_extra_names: [a.b]\n"
COMMANDS = {
    "ignition": "render {params} --out {out}",
    "script": "render {params} --format script --out {out}",
    "tree": "render {params} --format tree --out {out}",
    "heat": "render {params} --format heat --set nodes=null --out {out}",
    "netboot": "netboot {params} --base-url http://boot.example --out {out}",
    "golden": "golden update {params} --remove-orphans --dir {out}",
}
RENAMES = "rename,renameat,renameat2"
# What `init` wrote in 0.1.0.
OLD_GITIGNORE = "/secrets.yaml\n/out/\n/scripts/\n/netboot/\n/kubeconfig\n"


def state(root):
    """Every path, empty folders too, with its mode and content."""
    return {
        str(path.relative_to(root)): (path.lstat().st_mode, path.is_file() and path.read_bytes())
        for path in root.rglob("*")
    }


def command(kubekiln, name, layer, out):
    kubekiln.secrets()
    (params,) = kubekiln.params(CLUSTER + layer)
    return [kubekiln.binary, *COMMANDS[name].format(params=params, out=out).split()]


def write_old(kubekiln, name, out, run=run):
    run(command(kubekiln, name, OLD, out))
    run(["sh", "-ec", 'mkdir "$1/notes"; echo mine >"$1/notes/mine"', "sh", out])


class SmallDisk(Netns):
    MOUNT = "/run/disk"

    def __init__(self):
        super().__init__()
        self.run("mkdir", self.MOUNT)
        self.run("mount", "-t", "tmpfs", "-o", "size=64m,nr_inodes=9999", "disk", self.MOUNT)

    def leave(self, resource, free):
        disk = os.statvfs(self.path(self.MOUNT))
        used = {
            "nr_inodes": disk.f_files - disk.f_ffree,
            "nr_blocks": disk.f_blocks - disk.f_bfree,
        }
        # mount would repeat the present options, whose owner a user namespace cannot name.
        options = f"remount,{resource}={used[resource] + free}"
        self.run("mount", "--options-mode=ignore", "-o", options, self.MOUNT)

    def assert_all_or_nothing(self, argv, resource, step=1):
        """Gives the command more and more room, until it is enough."""
        before = state(self.path(self.MOUNT))
        for free in itertools.count(0, step):
            self.leave(resource, free)
            result = self.run(*argv, check=False)
            if result.returncode == 0:
                break
            assert result.returncode == 2 and "No space left" in result.stderr, result.stderr
            assert state(self.path(self.MOUNT)) == before, f"with {free} free: {result.stderr}"
        assert free > 0


@pytest.mark.parametrize(("resource", "step"), [("nr_inodes", 1), ("nr_blocks", 7)])
@pytest.mark.parametrize("name", COMMANDS)
def test_a_full_disk_changes_nothing(kubekiln, tmp_path, name, resource, step):
    out = f"{SmallDisk.MOUNT}/out"
    if name in ("heat", "tree", "golden"):
        step *= 5  # These have many files.
    with SmallDisk() as disk:
        write_old(kubekiln, name, out, lambda argv: disk.run(*argv))
        disk.assert_all_or_nothing(command(kubekiln, name, NEW, out), resource, step)
        written = state(disk.path(out))
    roomy = tmp_path / "roomy"
    write_old(kubekiln, name, roomy)
    run(command(kubekiln, name, NEW, roomy))

    def named_alike(files):
        return {path.split("-netboot-")[0]: value for path, value in files.items()}

    assert named_alike(written) == named_alike(state(roomy))


@pytest.mark.parametrize("resource", ["nr_inodes", "nr_blocks"])
def test_a_full_disk_leaves_no_new_folder_and_no_part_of_init(kubekiln, resource):
    root = SmallDisk.MOUNT
    with SmallDisk() as disk:
        disk.path(f"{root}/.gitignore").write_text("mine\n")
        for argv in (
            [kubekiln.binary, "init", f"{root}/a/b"],
            [kubekiln.binary, "init", root],
            [kubekiln.binary, "secrets", "update", f"{root}/secrets.yaml", "--token"],
            command(kubekiln, "ignition", NEW, f"{root}/c/d"),
        ):
            disk.assert_all_or_nothing(argv, resource)


@pytest.mark.parametrize("folder", ["m/etc/kubekiln", "old/opt/kubekiln"])
def test_an_unwritable_folder_changes_nothing(kubekiln, tmp_path, folder):
    out = tmp_path / "out"
    write_old(kubekiln, "tree", out)
    (out / folder).chmod(0o555)
    before = state(out)
    argv = command(kubekiln, "tree", NEW, out)
    if os.geteuid() == 0:
        argv = [machine.need_program("setpriv"), "--bounding-set=-dac_override", *argv]
    result = run(argv, check=False)
    assert result.returncode == 2 and "Permission denied" in result.stderr, result.stderr
    assert state(out) == before


def injecting(calls, fault, argv, cwd=None):
    strace = [tools.strace(), "-o", os.devnull, f"-etrace={calls}", f"-einject={calls}:{fault}"]
    return run([*strace, *argv], check=False, cwd=cwd)


@pytest.mark.parametrize(("name", "step"), [("ignition", 1), ("netboot", 1), ("golden", 3)])
def test_a_failure_of_any_rename_changes_nothing(kubekiln, tmp_path, name, step):
    out = tmp_path / "out"
    write_old(kubekiln, name, out)
    before, argv = state(out), command(kubekiln, name, NEW, out)
    for nth in itertools.count(1, step):
        result = injecting(RENAMES, f"error=EIO:when={nth}", argv)
        if result.returncode == 0:
            break
        assert result.returncode == 2 and "os error 5" in result.stderr, f"{nth}: {result.stderr}"
        assert state(out) == before, nth
    assert nth > 3


def test_the_next_run_finishes_what_a_kill_interrupted(kubekiln, tmp_path):
    old, out = tmp_path / "old", tmp_path / "out"
    write_old(kubekiln, "tree", old)
    argv, results = command(kubekiln, "tree", NEW, out), []
    for nth in itertools.count(1, 9):
        shutil.copytree(old, out)
        killed = injecting(RENAMES, f"signal=KILL:when={nth}", argv).returncode != 0
        run(argv)
        results.append(state(out))
        shutil.rmtree(out)
        if not killed:
            break
    assert len(results) > 3 and all(result == results[-1] for result in results)


@pytest.mark.parametrize(
    "line",
    [
        "secrets update secrets.yaml --token",
        "secrets kubeconfig cluster.yaml --out kubeconfig",
        "secrets init out/new.yaml",
        "render cluster.yaml --out unignored",
    ],
)
def test_git_sees_nothing_of_a_killed_run_and_the_next_clears_it(kubekiln, line):
    folder, git = kubekiln.folder, machine.need_program("git")
    kubekiln.run("init", ".")
    (folder / ".gitignore").write_text(OLD_GITIGNORE)
    (folder / "out").mkdir()
    run([git, "init", "--quiet"], cwd=folder)
    bundle = kubekiln.secrets().read_text()

    def leftovers():
        return [path for path in folder.rglob("*") if "/.kubekiln-" in str(path)]

    assert injecting(RENAMES, "signal=KILL", [kubekiln.binary, *line.split()], folder).returncode
    assert leftovers() and kubekiln.secrets().read_text() == bundle
    seen = run([git, "ls-files", "--others", "--exclude-standard"], cwd=folder).stdout
    assert seen.split() == [".gitignore", "cluster.yaml"]
    kubekiln.run(*line.split())
    assert {path.name for path in leftovers()} <= {".kubekiln-output"}
