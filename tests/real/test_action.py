"""The GitHub action, with real git, curl and jq against a mock of GitHub's API."""

import hashlib
import io
import shlex
import tarfile

import pytest

from harness.github import BOT, LONGEST_COMMENT, SITE, TOKEN, Api, run_action
from harness.process import run

CLUSTER = "kube_version: v1.34.3\napi_address: 10.0.0.10\n"
CHANGE = "extra_args: {scheduler: {v: 2}}\n"
PARAMS = "my cluster.yaml"


class Site:
    """A repository with a cluster in its folder `prod`, and one pull request."""

    def __init__(self, kubekiln):
        self.kubekiln = kubekiln
        version = kubekiln.run("-V").stdout.split()[1]
        self.archive = f"kubekiln-{version}-linux-amd64.tar.gz"
        packed = archive_that_runs(kubekiln.binary)
        self.digest = hashlib.sha256(packed).hexdigest()
        sums = f"{'0' * 64}  another.tar.gz\n{self.digest}  {self.archive}\n"
        self.api = Api(f"v{version}", {self.archive: packed, "SHA256SUMS": sums.encode()})
        self.git("init", "--initial-branch=main")
        self.git("config", "uploadpack.allowAnySHA1InWant", "true")
        self.base = self.commit(CLUSTER)
        self.git("switch", "--create", "change")

    def git(self, *args):
        author = ("-c", "user.name=test", "-c", "user.email=test@example.com")
        return run(["git", *author, *args], cwd=self.kubekiln.folder).stdout.strip()

    def commit(self, parameters, update=True):
        file = self.kubekiln.folder / "prod" / PARAMS
        file.parent.mkdir(exist_ok=True)
        file.write_text(parameters)
        if update:
            self.kubekiln.run("golden", "update", file, "--dir", "prod/golden")
        self.git("add", "--all", "--force")
        self.git("commit", "--allow-empty", "--message=change")
        return self.git("rev-parse", "HEAD")

    def review(self, event_name="pull_request", source=SITE, **inputs):
        """Runs the action in a shallow clone of the merge, as `actions/checkout` makes one."""
        self.git("switch", "--force-create", "merge", "main")
        self.git("merge", "--no-ff", "--no-edit", "change")
        self.workspace = self.kubekiln.folder.with_name(f"clone-{self.git('rev-parse', 'HEAD')}")
        if not self.workspace.exists():
            self.git("clone", "--depth=1", self.kubekiln.folder.as_uri(), self.workspace)
        self.git("switch", "change")
        head = {"sha": self.git("rev-parse", "HEAD"), "repo": {"full_name": source}}
        pull = {"number": 7, "base": {"sha": self.base}, "head": head}
        event = {} if event_name == "push" else {"pull_request": pull}
        inputs = {"params": f"{PARAMS}\n", "working-directory": "prod", **inputs}
        job = run_action(self.api, self.workspace, event_name, event, inputs)
        assert TOKEN not in job.log + job.summary
        return job


def archive_that_runs(binary):
    """Laid out as a release is. Packing the binary itself would take seconds."""
    script = f'#!/bin/sh\nexec {shlex.quote(str(binary))} "$@"\n'.encode()
    entry = tarfile.TarInfo("bin/kubekiln")
    entry.size, entry.mode = len(script), 0o755
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.addfile(entry, io.BytesIO(script))
    return packed.getvalue()


@pytest.fixture
def site(kubekiln):
    site = Site(kubekiln)
    with site.api:
        yield site
        site.api.shutdown()


def test_one_comment_follows_the_pull_request(site):
    site.commit(CLUSTER)
    job = site.review()
    assert job.passed and not site.api.comments, job.log

    site.commit(CLUSTER + CHANGE, update=False)
    job = site.review()
    assert not job.passed and job.outputs["result"] == "stale", job.log
    [comment] = site.api.comments
    assert "kubekiln golden update" in comment["body"]

    site.commit(CLUSTER + CHANGE)
    job = site.review()
    assert job.passed and job.outputs["result"] == "current", job.log
    assert "restart the static pod kube-scheduler" in job.summary
    assert [comment["body"] for comment in site.api.comments] == [job.summary]

    site.commit(CLUSTER)
    assert site.review().passed
    assert site.api.comments == [comment] and "No differences" in comment["body"]


def test_what_main_changed_meanwhile_is_not_reported(site):
    site.commit(CLUSTER)
    site.git("switch", "main")
    site.commit(CLUSTER + CHANGE)
    assert "No differences" in site.review().summary


def test_only_its_own_comment_on_this_cluster_is_replaced(site):
    site.commit(CLUSTER + CHANGE)
    report = site.review(comment="false").summary
    assert not site.api.comments
    marker = report.splitlines()[0]
    others = [{"user": {"login": "reviewer", "type": "User"}, "body": marker}] * 100
    others.append({"user": BOT, "body": "<!-- kubekiln of another cluster -->"})
    thread = [*others, {"user": BOT, "body": marker}]
    site.api.comments = [{"id": n, **comment} for n, comment in enumerate(thread)]
    site.review()
    bodies = [comment["body"] for comment in site.api.comments]
    assert bodies == [*(comment["body"] for comment in others), report]


def test_a_fork_or_a_push_gets_the_summary_alone(site):
    site.commit(CLUSTER + CHANGE)
    assert "matches the parameters" in site.review("push").summary
    job = site.review("pull_request_target")
    assert not job.passed and not job.summary and not site.api.comments

    site.api.is_read_only = True
    job = site.review(source="fork/site")
    assert job.passed and "kube-scheduler" in job.summary and "::notice" in job.log
    assert "pull-requests: write" in site.review().log


def test_errors_are_annotated_and_a_long_report_fits_a_comment(site):
    site.commit(CLUSTER + "".join(f"{'x' * 900}{n}: 1\n" for n in range(90)), update=False)
    job = site.review()
    assert not job.passed and job.outputs["result"] == "refused"
    assert f"::error file=prod/{PARAMS},line=3," in job.log
    [comment] = site.api.comments
    assert 60000 < len(comment["body"]) <= LONGEST_COMMENT and "Cut to fit" in comment["body"]


def test_warnings_can_be_denied_and_a_missing_tree_is_explained(site):
    site.commit(CLUSTER + "files: {/etc/a: {content: x, owner: deploy}}\n")
    job = site.review(**{"deny-warnings": "true"})
    assert not job.passed and "unknown-owner" in job.summary
    job = site.review(golden="elsewhere")
    assert not job.passed and "kubekiln golden update" in job.summary


def test_only_the_archive_with_the_right_digest_is_run(site):
    assert site.review(params="", sha256=site.digest.upper()).passed
    jobs = [site.review(sha256="0" * 64)]
    site.api.assets[site.archive] += b"\0"
    jobs.append(site.review())
    site.api.assets["SHA256SUMS"] = b""
    jobs.append(site.review())
    for job in jobs:
        assert not job.passed and "has the digest" in job.log and "(sources" not in job.log
    assert "cannot read the release v9.9.9" in site.review(version="9.9.9").log


def test_no_input_is_read_as_shell_code(site):
    text = "x'\"; touch ran #$(touch ran)`touch ran`\n::notice::ran"
    names = ("version", "sha256", "repository", "params", "golden", "deny-warnings", "comment")
    for name in names:
        job = site.review(**{name: text})
        assert not job.passed and "\n::notice" not in job.log, name
        assert not list(site.workspace.rglob("ran")), name
