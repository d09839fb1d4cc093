"""Surveys every packaged release, and writes the tables."""

import sys

from harness import tools
from harness.netns import Netns
from harness.survey import flags, gates, names, objects, settings, tables
from harness.survey.tables import Facts, minor

RELEASES = """The releases that the other tables here were asked of.

Columns: family, minor, patch."""
FLAGS = """Each flag's type and default. For etcd, the minors are those of 3.x.

Columns: program, flag, first minor, last minor, type, default.
A default of `-` is the type's zero, and `?` is one that the program does not print."""
GATES = """Feature gates.

Columns: gate, first minor, last minor, stage, default, programs.
A stage of `-` is stable or deprecated. `*` is all five programs."""
NAMES = """What flags can name: admission plugins, API versions, and controllers with their aliases.

Columns: kind, name, first minor, last minor."""


def survey_etcd(host: Netns) -> dict[str, Facts]:
    packaged = (*tools.ETCD_VERSIONS, *tools.SURVEYED_ETCD)
    programs = {version: tools.etcd(version) / "etcd" for version in packaged}
    debian = tools.node_root() / "usr/bin/etcd"
    programs[host.run(debian, "--version").stdout.split()[2]] = debian
    candidates = {row[1] for row in tables.read("upstream/flags.tsv") if row[0] == "etcd"}
    for program in programs.values():
        candidates.update(flags.etcd_usage(host, program))
    return {version: flags.of_etcd(host, path, candidates) for version, path in programs.items()}


def main() -> None:
    versions = sorted((*tools.KUBERNETES_VERSIONS, *tools.SURVEYED_KUBERNETES), key=minor)
    all_flags: dict[int, Facts] = {}
    all_gates: dict[int, Facts] = {}
    all_names: dict[int, Facts] = {}
    last_gates: list[str] = []
    controllers: set[str] = set()
    with Netns() as host:
        for version in versions:
            print(f"asking Kubernetes {version}", file=sys.stderr)
            folder, release = tools.kubernetes(version), minor(version)
            all_flags[release] = flags.of_kubernetes(host, folder, release)
            all_names[release] = names.of_kubernetes(host, folder, release, controllers)
            all_gates[release] = gates.of_kubernetes(host, folder, release, last_gates)
            last_gates = [name for (name,) in all_gates[release]]
            controllers.update(name for kind, name in all_names[release] if kind == "controller")
        print("asking etcd", file=sys.stderr)
        etcd = survey_etcd(host)

    releases = [("kubernetes", *version.split(".")[1:]) for version in versions]
    releases += [("etcd", *version.split(".")[1:]) for version in sorted(etcd, key=minor)]
    etcd_rows = tables.merged({minor(version): facts for version, facts in etcd.items()})
    tables.write("surveyed/releases.tsv", RELEASES, releases, 1)
    tables.write("surveyed/flags.tsv", FLAGS, [*tables.merged(all_flags), *etcd_rows], 2)
    tables.write("surveyed/gates.tsv", GATES, tables.merged(all_gates), 1)
    tables.write("surveyed/names.tsv", NAMES, tables.merged(all_names), 2)
    settings.main()
    objects.main()


if __name__ == "__main__":
    main()
