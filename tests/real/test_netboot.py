"""The netboot tree under real iPXE, and its installer against a real wipefs."""

import json
from http.server import SimpleHTTPRequestHandler

import pytest

from harness import consumers, nodeos, tools
from harness.netboot import BASE_URL, power_on
from harness.netns import Netns
from harness.process import run

MASTER_MAC, UNKNOWN_MAC = "52:54:00:ab:cd:10", "52:54:00:ab:cd:99"
SYSTEMS = {
    "flatcar": {"kube_version": "v1.34.3"},
    "fedora-coreos": {"kube_version": "v1.34.3", "netboot": {"os_version": "44.20260802.3.1"}},
    "container-linux": {"kube_version": "v1.18.8", "netboot": {"os_url": f"{BASE_URL}/os"}},
}
NODES = {
    "install_disk": "/dev/sda",
    "nodes": {"master-0": {"role": "master", "ip": "10.0.0.10", "mac": MASTER_MAC}},
}
# Only the master is on Arm, so that the kernel that a machine asks for tells which it became.
TWO_KERNELS = {
    "download_mirror": BASE_URL,
    "allow": ["unverified-download"],
    "roles": {"master": {"arch": "arm64"}},
}
MASTER_SCRIPT = f"/machines/{MASTER_MAC.replace(':', '-')}.ipxe"
KERNEL = "/stable.release.flatcar-linux.net/{}-usr/current/flatcar_production_pxe.vmlinuz"
# mov ax, 0x0e7e; int 0x10; mov dx, 0x501; out dx, al: prints a tilde, and ends QEMU.
BOOT_SECTOR = bytes.fromhex("b87e0e cd10 ba0105 ee").ljust(510, b"\0") + b"\x55\xaa"


def tree(kubekiln, system, *layers, base_url=BASE_URL, options=()):
    params = kubekiln.params({"os": system}, SYSTEMS[system], NODES, *layers)
    where = ("--out", "www", "--base-url", base_url, "--secrets", kubekiln.secrets())
    kubekiln.run("netboot", *params, *where, *options)
    return kubekiln.folder / "www"


def test_a_known_machine_with_a_blank_disk_asks_for_its_own_kernel(kubekiln):
    www = tree(kubekiln, "flatcar", TWO_KERNELS)
    # With its kernel missing it must give up, and not go on to become a minion.
    boot = power_on(www, "boot.ipxe", MASTER_MAC, until="default.ipxe", disk=b"")
    assert boot.requests == [
        (200, "/boot.ipxe"),
        (200, MASTER_SCRIPT),
        (404, KERNEL.format("arm64")),
    ]


def test_an_unknown_machine_asks_for_the_minions_kernel(kubekiln):
    www = tree(kubekiln, "flatcar", TWO_KERNELS)
    boot = power_on(www, "boot.ipxe", UNKNOWN_MAC, until="vmlinuz")
    assert boot.requests[-2:] == [(200, "/machines/default.ipxe"), (404, KERNEL.format("amd64"))]


def test_a_machine_is_known_by_any_of_its_interfaces(kubekiln):
    www = tree(kubekiln, "fedora-coreos", {"netboot": {"os_url": f"{BASE_URL}/os"}})
    kernel = "/os/fedora-coreos-44.20260802.3.1-live-kernel.x86_64"
    (www / "os").mkdir()
    (www / kernel.lstrip("/")).write_bytes(BOOT_SECTOR)
    boot = power_on(www, "boot.ipxe", UNKNOWN_MAC, until="initramfs", idle_mac=MASTER_MAC)
    assert boot.paths[-3:] == [
        MASTER_SCRIPT,
        kernel,
        "/os/fedora-coreos-44.20260802.3.1-live-initramfs.x86_64.img",
    ]


def test_an_installed_machine_boots_from_its_disk(kubekiln):
    www = tree(kubekiln, "flatcar", TWO_KERNELS)
    boot = power_on(www, "boot.ipxe", MASTER_MAC, until="vmlinuz", disk=BOOT_SECTOR)
    assert boot.paths == ["/boot.ipxe", MASTER_SCRIPT]
    assert "Booting from SAN device 0x80" in boot.console
    assert "Installing" not in boot.console and "No bootable device" not in boot.console


@pytest.mark.parametrize("system", ["flatcar", "fedora-coreos"])
def test_ignition_accepts_every_config(kubekiln, system):
    extras = {
        "kernel_arguments": ["quiet"],
        "users": {"ops": {"password_hash": "$6$salt$hash"}},
        "units": {"own.service": {"content": "[Service]\nExecStart=/bin/true\n", "secret": True}},
        # The first waits for its secrets, and the second has them under its token.
        "nodes": {
            "minion-0": {"role": "minion", "ip": "10.0.0.20", "mac": "52:54:00:ab:cd:20"},
            "minion-1": {"role": "minion", "mac": "52:54:00:ab:cd:21"},
        },
    }
    configs = sorted(tree(kubekiln, system, extras).rglob("*.ign"))
    assert len(configs) == 8
    consumers.ignition_validate(*configs)


# Each notes its arguments, and the installers keep the config that they are given.
STAND_IN = """\
#!/bin/sh
echo "${0##*/} $*" >>/run/calls
for word; do [ "$word" != /run/kubekiln-config ] || cp "$word" /run/installed; done
[ ! -e "/run/${0##*/}.fails" ]
"""
DISK = "/dev/shm/disk"
CONFIG = "/run/kubekiln-config"
INSTALLS = {
    "flatcar": f"flatcar-install -d {DISK} -b {BASE_URL}/os -V . -o  -i {CONFIG}",
    "fedora-coreos": f"coreos-installer install --offline --ignition-file {CONFIG} {DISK}",
    "container-linux": f"coreos-install -d {DISK} -b {BASE_URL}/os -V . -o  -c {CONFIG}",
}


@pytest.mark.parametrize("system", SYSTEMS)
def test_the_installer_takes_only_a_blank_disk(kubekiln, tmp_path, system):
    settings = {"install_disk": DISK, "netboot": {"os_url": f"{BASE_URL}/os"}}
    www = tree(kubekiln, system, settings, base_url="http://127.0.0.1", options=["--with-secrets"])
    [installer] = www.glob("nodes/master-0/*/install.*")
    unpack = consumers.ignition_files if installer.suffix == ".ign" else consumers.cloud_init_files
    live = unpack(installer, tmp_path / "live")
    script = live / "opt/kubekiln/bin/install"
    run([tools.shellcheck(), script])
    consumers.verify_units(live)
    program = INSTALLS[system].split()[0]

    with Netns(layers=nodeos.layers()) as host:
        host.serve(lambda *args: SimpleHTTPRequestHandler(*args, directory=www), port=80)
        for name in (program, "udevadm", "systemctl"):
            host.run("install", "/dev/stdin", f"/run/home/{name}", stdin=STAND_IN)

        def install():
            host.path("/run/calls").write_text("")
            path = {"PATH": f"/run/home:{host.env['PATH']}"}
            result = host.run("bash", stdin=script.read_text(), env=path, check=False)
            calls = host.path("/run/calls").read_text().splitlines()
            return result, [call for call in calls if not call.startswith("udevadm")]

        result, calls = install()
        assert (result.returncode, calls) == (1, []), "the disk is missing"

        host.run("install", "-D", "/dev/null", DISK)
        host.run("truncate", "--size=8M", DISK)
        result, calls = install()
        assert (result.returncode, calls) == (0, [INSTALLS[system], "systemctl --no-block reboot"])
        assert host.path("/run/installed").read_text() == installer.with_stem("config").read_text()

        host.path(f"/run/{program}.fails").touch()
        result, calls = install()
        assert (result.returncode, calls) == (1, [INSTALLS[system]]), "no reboot after a failure"

        host.run("sfdisk", DISK, stdin="label: gpt\nname=ROOT\n")
        result, calls = install()
        assert (result.returncode, calls) == (1, [])
        assert "is not blank" in result.stderr


def test_matchbox_profiles_say_what_the_ipxe_scripts_do(kubekiln):
    www = tree(kubekiln, "fedora-coreos")
    groups = [json.loads(path.read_text()) for path in sorted(www.glob("matchbox/groups/*"))]
    assert [group.get("selector") for group in groups] == [{"mac": MASTER_MAC}, None]
    for group, script in zip(groups, (MASTER_SCRIPT, "/machines/default.ipxe"), strict=True):
        boot = json.loads((www / f"matchbox/profiles/{group['profile']}.json").read_text())["boot"]
        lines = f"kernel {boot['kernel']} {' '.join(boot['args'])}\ninitrd {boot['initrd'][0]}\n"
        assert lines in (www / script.lstrip("/")).read_text()


def test_shellcheck_accepts_the_update_script(kubekiln):
    scripts = kubekiln.render(SYSTEMS["flatcar"], NODES, format="script")
    run([tools.shellcheck(), scripts / "master-0.sh"])
