"""The programs that read a node's configuration, run without booting a node."""

import re
from collections.abc import Callable
from pathlib import Path

from harness import nodeos, tools
from harness.netns import Netns
from harness.process import run, tail

# A config's file, or its text.
Config = Path | str

# Sets up the host first, for instance with a server that the config names.
Prepare = Callable[[Netns], object] | None

UNPACK = "/etc/kubekiln/packed/unpack"
UNIT_FOLDER = "etc/systemd/system"
UNIT_SUFFIXES = (".service", ".socket", ".timer", ".path", ".mount", ".target")
# These say what the test root lacks, not what is wrong with a unit.
NOT_SYNTAX = re.compile(r"Command \S+ is not executable|Unit \S+ (not found|is masked)")


def read(config: Config) -> bytes:
    return config.read_bytes() if isinstance(config, Path) else config.encode()


def _apply(config: Config, out: Path, prepare: Prepare, *command: str) -> Path:
    with Netns(layers=nodeos.layers()) as host:
        if prepare:
            prepare(host)
        host.path("/run/config").write_bytes(read(config))
        result = host.run(*command, "/run/config", check=False)
        assert result.returncode == 0, errors_in(result.stdout + result.stderr)
        if host.path(UNPACK).exists():
            # In place of the unit that does this on a node.
            host.run("bash", UNPACK)
            host.run("sh", "-c", f"rm -f /{UNIT_FOLDER}/kubekiln-unpack*.service")
        out.mkdir(parents=True, exist_ok=True)
        run(["cp", "--archive", "--no-target-directory", host.scratch / "upper", out])
    return out


def errors_in(log: str) -> str:
    """The telling part of a log. Ignition ends a failure with the whole config."""
    return tail("\n".join(re.findall(r"^CRITICAL.*", log, re.M)) or log)


def cloud_init_files(config: Config, out: Path, prepare: Prepare = None) -> Path:
    """Fills `out` with what cloud-init's write_files module writes, and nothing else."""
    return _apply(config, out, prepare, "/usr/libexec/cloud_config_stand_in.py", "--files-only")


def ignition_files(config: Config, out: Path, prepare: Prepare = None) -> Path:
    """Fills `out` with all that Ignition's files stage changes, presets and accounts included."""
    return _apply(config, out, prepare, "unshare", "--mount", "/usr/libexec/run-ignition")


def ignition_validate(*configs: Config) -> None:
    """Fails on any output, because an unknown key is only a warning."""
    with Netns(layers=nodeos.layers()) as host:
        for config in configs:
            host.path("/run/config").write_bytes(read(config))
            result = host.run("ignition-validate", "/run/config", check=False)
            said = result.stdout + result.stderr
            name = config if isinstance(config, Path) else "config"
            assert result.returncode == 0 and not said, f"{name}: {said}"


def verify_units(tree: Path) -> None:
    """Fails if systemd complains about the syntax of a unit or drop-in in a node's tree."""
    names = {
        path.name.removesuffix(".d")
        for path in (tree / UNIT_FOLDER).iterdir()
        if path.name.removesuffix(".d").endswith(UNIT_SUFFIXES) and not path.is_symlink()
    }
    assert names, f"{tree} has no units"
    with Netns(layers=nodeos.layers(), tree=tree) as host:
        # systemd reads a drop-in only if its unit exists, and Docker's, for one, does not.
        stubs = host.path("/run/systemd/system")
        stubs.mkdir(parents=True)
        for name in names:
            if not host.path(f"/usr/lib/systemd/system/{name}").exists():
                service = "[Service]\nExecStart=/bin/true\n" if name.endswith(".service") else ""
                (stubs / name).write_text(f"[Unit]\nDescription=Stub\n{service}")
        result = host.run("systemd-analyze", "verify", "--man=no", *sorted(names), check=False)
    lines = (result.stdout + result.stderr).splitlines()
    complaints = [line for line in lines if not NOT_SYNTAX.search(line)]
    assert not complaints, "\n".join(complaints)


def nmcli_accepts(keyfile: Config) -> str:
    """The connection as NetworkManager understands it. A value that it drops is missing."""
    with Netns(layers=[tools.utility_root()]) as host:
        # It needs some change to make.
        modify = ("connection", "modify", "connection.autoconnect-retries", "-1")
        return host.run("nmcli", "--offline", *modify, stdin=read(keyfile).decode()).stdout


def files_in(folder: Path) -> dict[str, tuple[int, bytes]]:
    """Each regular file's mode and content by its path on the node, for comparing trees."""
    return {
        f"/{path.relative_to(folder)}": (path.stat().st_mode & 0o7777, path.read_bytes())
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not path.is_symlink()
    }
