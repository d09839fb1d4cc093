"""The GitHub Actions workflows, as actionlint and ShellCheck read them."""

from harness import tools
from harness.kubekiln import CHECKOUT
from harness.process import run

WORKFLOWS = sorted((CHECKOUT / ".github/workflows").glob("*.yml"))


def actionlint(text):
    command = [tools.actionlint(), f"-shellcheck={tools.shellcheck()}", "-"]
    return run(command, stdin=text, check=False)


def test_every_workflow_is_sound():
    assert WORKFLOWS
    for workflow in WORKFLOWS:
        result = actionlint(workflow.read_text())
        assert result.returncode == 0, f"{workflow.name}: {result.stdout}{result.stderr}"


def test_a_mistake_would_be_found():
    assert "runs_on" in actionlint(WORKFLOWS[0].read_text().replace("runs-on", "runs_on")).stdout
