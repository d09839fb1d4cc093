"""`kubekiln try` fetches an image from a mock of its site, with real curl and gpg."""

import json
import lzma
import signal
import threading
from http.server import BaseHTTPRequestHandler

import pytest

from harness import tls
from harness.laptop import HOME, Laptop
from harness.process import wait_until

FLATCAR = "stable.release.flatcar-linux.net/amd64-usr"
FEDORA = "builds.coreos.fedoraproject.org"
IMAGES = {
    "flatcar": f"{FLATCAR}/4757.2.3/flatcar_production_qemu_image.img",
    "fedora-coreos": f"{FEDORA}/prod/streams/stable/builds/44.20260829.3.1/x86_64/"
    "fedora-coreos-44.20260829.3.1-qemu.x86_64.qcow2.xz",
}
FLATCAR_KEY = "www.flatcar.org/security/image-signing-key/Flatcar_Image_Signing_Key.asc"
FEDORA_KEYS = "fedoraproject.org/fedora.gpg"
INDEX = {"architectures": {"x86_64": {"artifacts": {"qemu": {"release": "44.20260829.3.1"}}}}}
DISK = bytes(range(256)) * 4096
CACHE = f"{HOME}/.cache/kubekiln/images"
on_both = pytest.mark.parametrize("os", IMAGES)


class Sites:
    """Every host on one HTTPS port, and a mirror of them on plain HTTP."""

    def __init__(self, laptop):
        self.laptop, self.files, self.asked = laptop, {}, []
        self.stall = threading.Event()
        hosts = {url.split("/")[0] for url in (*IMAGES.values(), FLATCAR_KEY, FEDORA_KEYS)}
        self.certificate = tls.self_signed(laptop.folder, "127.0.0.1", hosts)
        self.certificate.chmod(0o644)
        laptop.run("tee", "-a", "/etc/hosts", stdin=f"127.0.0.1 {' '.join(hosts)}\n")
        laptop.serve(self.handler(), 443, "127.0.0.1", certificate=self.certificate)
        laptop.serve(self.handler(), 8081, "127.0.0.1")
        laptop.env["CURL_CA_BUNDLE"] = str(self.certificate)
        for signer in ("maker", "other"):
            self.gpg("--passphrase=", "--quick-generate-key", signer, "ed25519", "cert")
            fingerprint = self.fingerprint(signer)
            self.gpg("--passphrase=", "--quick-add-key", fingerprint, "ed25519", "sign")
            (laptop.folder / f"{signer}.asc").write_bytes(self.gpg("--armor", "--export", signer))
            (laptop.folder / f"{signer}.asc").chmod(0o644)

    def gpg(self, *arguments):
        out = self.laptop.folder / "gpg-output"
        out.write_bytes(b"")
        self.laptop.run("gpg", "--batch", "--yes", "--output", out, *arguments)
        return out.read_bytes()

    def fingerprint(self, signer):
        listing = self.laptop.run("gpg", "--with-colons", "--list-keys", signer).stdout
        return next(it for it in listing.splitlines() if it.startswith("fpr")).split(":")[9]

    def signature(self, content, signer):
        (self.laptop.folder / "signed").write_bytes(content)
        return self.gpg("--local-user", signer, "--detach-sign", self.laptop.folder / "signed")

    def publish(self):
        self.asked.clear()
        self.files = {
            f"{FLATCAR}/current/version.txt": b"FLATCAR_BUILD=4757\nFLATCAR_VERSION=4757.2.3\n",
            f"{FEDORA}/streams/stable.json": json.dumps(INDEX).encode(),
            FLATCAR_KEY: self.gpg("--armor", "--export", "maker"),
            FEDORA_KEYS: self.gpg("--export", "maker"),
        }
        for url in IMAGES.values():
            self.files[url] = lzma.compress(DISK) if url.endswith(".xz") else DISK
            self.files[f"{url}.sig"] = self.signature(self.files[url], "maker")

    def handler(self):
        sites = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                is_mirror = self.server.server_port != 443
                url = self.path[1:] if is_mirror else self.headers["Host"] + self.path
                sites.asked.append(("mirror " if is_mirror else "") + url)
                content = sites.files.get(url)
                self.send_response(404 if content is None else 200)
                self.send_header("Content-Length", str(len(content or b"")))
                self.end_headers()
                while url in IMAGES.values() and sites.stall.is_set():
                    self.wfile.write(b"x")
                    threading.Event().wait(0.1)
                self.wfile.write(content or b"")

            def log_message(self, *_):
                pass

        return Handler

    def command(self, os, **more):
        """Nobody but Flatcar can sign with the key that kubekiln knows."""
        params = {"os": os, "kube_version": "v1.34.3", "api_address": "10.0.0.10", **more}
        key = ("--signing-key", self.laptop.folder / "maker.asc") if os == "flatcar" else ()
        small = ("--per-pool", "0", "--memory", "512", "--cpus", "1", "--no-wait")
        return ("kubekiln", "try", "up", *self.laptop.params(params), *small, *key)

    def up_and_down(self, os, **more):
        said = self.laptop.user(*self.command(os, **more)).stderr
        self.laptop.user("kubekiln", "try", "down")
        return said

    def assert_refused(self, command, words):
        result = self.laptop.user(*command, check=False)
        assert result.returncode == 2 and words in result.stderr, result.stderr
        assert (self.laptop.files(), self.laptop.processes()) == ([], {})


@pytest.fixture(scope="module")
def served():
    with Laptop() as laptop:
        yield Sites(laptop)


@pytest.fixture
def sites(served):
    served.laptop.user("kubekiln", "try", "down")
    served.laptop.user("rm", "-rf", ".cache")
    served.stall.clear()
    served.publish()
    return served


@on_both
def test_the_image_is_verified_and_fetched_only_once(sites, os):
    assert f"from the key {sites.fingerprint('maker')}" in sites.up_and_down(os)
    [kept] = sites.laptop.user("find", CACHE, "-type", "f").stdout.split()
    assert sites.laptop.path(kept).read_bytes() == DISK
    assert all(kept.startswith(path) for path in sites.laptop.files())

    assert f"using {kept}" in sites.up_and_down(os)
    assert sites.asked.count(IMAGES[os]) == 1
    sites.files.clear()
    assert f"using {kept}, which was fetched before" in sites.up_and_down(os)


@on_both
def test_an_image_that_its_maker_did_not_sign_is_refused(sites, os):
    url, command = IMAGES[os], sites.command(os)
    image = sites.files[url]
    sites.files[url] = image[:-1] + b"!"
    sites.assert_refused(command, "does not match its signature")
    sites.files[url] = image
    sites.files[f"{url}.sig"] = sites.signature(image, "other")
    sites.assert_refused(command, "signed by the unknown key")
    # A signed message verifies by itself, whatever the image is.
    message = sites.gpg("--local-user", "maker", "--sign", sites.laptop.folder / "signed")
    for wrong in (b"", b"<html>", message):
        sites.files[f"{url}.sig"] = wrong
        sites.assert_refused(command, "holds no signature")
    del sites.files[f"{url}.sig"]
    sites.assert_refused(command, "404")


def test_another_key_at_flatcars_address_counts_for_nothing(sites):
    trusting_the_site = sites.command("flatcar")[:-2]
    sites.assert_refused(trusting_the_site, "and not by F88CFEDEFF29A5B4D9523864E25D9AED0593B34A")
    assert FLATCAR_KEY in sites.asked
    # Nor does an image that was kept on another key's word.
    sites.up_and_down("flatcar")
    assert "and not by" in sites.laptop.user(*trusting_the_site, check=False).stderr


def test_a_mirror_gives_the_image_and_never_fedoras_keys(sites):
    mirror = {"download_mirror": "http://127.0.0.1:8081", "allow": ["unverified-download"]}
    sites.up_and_down("fedora-coreos", netboot={"os_version": "44.20260829.3.1"}, **mirror)
    image = IMAGES["fedora-coreos"]
    assert sites.asked == [FEDORA_KEYS, f"mirror {image}.sig", f"mirror {image}"]


def test_a_version_that_is_no_number_is_refused(sites):
    sites.files[f"{FLATCAR}/current/version.txt"] = b"FLATCAR_VERSION=../../x\n"
    sites.assert_refused(sites.command("flatcar"), "names no release")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_download_that_is_interrupted_leaves_nothing(sites, number):
    laptop = sites.laptop
    sites.stall.set()
    process = laptop.start(*sites.command("flatcar"))
    wait_until("the download", lambda: IMAGES["flatcar"] in sites.asked, 120)
    [pid] = [pid for pid, name in laptop.processes().items() if name == "kubekiln"]
    laptop.user("kill", f"-{number.value}", str(pid))
    process.wait()
    if number == signal.SIGKILL:
        laptop.user("kubekiln", "try", "down")
    wait_until("curl to end", lambda: laptop.processes() == {}, 30)
    assert laptop.files() == []
