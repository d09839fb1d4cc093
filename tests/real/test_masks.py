"""The guesses at secrets, on the configuration and units of a Debian system."""

import os
from pathlib import Path

from harness import masks, tools

FOLDERS = ["etc", "usr/lib/systemd/system", "usr/lib/systemd/user", "usr/lib/udev/rules.d"]
FOLDERS += ["usr/lib/tmpfiles.d", "usr/lib/sysusers.d", "usr/lib/sysctl.d", "usr/share/dbus-1"]
KUBEKILN = Path(os.environ["KUBEKILN"])


def holds_secret(path):
    """Password hashes, host keys, and the password of the example in openssl.cnf."""
    return "shadow" in path or path.endswith("_key") or path == "/etc/ssl/openssl.cnf"


def test_at_most_one_file_in_500_gets_a_wrong_mask():
    samples = masks.of_root(tools.node_root(), FOLDERS)
    planted = masks.Sample("/etc/planted.conf", 0o644, b"port = 80\npassword = hunter2\n")
    masked = masks.masked_lines(KUBEKILN, [*samples, planted])
    assert masked.pop(planted.path) == ["password = hunter2"]
    wrong = {path: lines for path, lines in masked.items() if not holds_secret(path)}
    print(f"{len(wrong)} wrong and {len(masked) - len(wrong)} right masks in {len(samples)} files")
    assert len(samples) >= 400 and len(wrong) * 500 <= len(samples), wrong
