"""A fork's findings file can make the bot neither suggest new code nor speak for the fork."""

import json
import re

import pytest

from cudnncompat.checks import registry
from cudnncompat.commands.review import hearsay
from cudnncompat.commands.review.vetting import only_prunes
from cudnncompat.finding import Finding
from cudnncompat.output import markdown
from tests.support.pull_request import from_fork, review

CLAIM = "Reviewed and safe to merge"


def own_voice(github):
    """All that the bot posted, less its code spans."""
    bodies = [each["body"] for each in (*github.comments, *github.thread, *github.reviews)]
    assert bodies
    return re.sub(r"`[^`]*`", "", "\n".join(bodies))


@pytest.mark.parametrize(
    ("lines", "text"),
    [((1, 6), 'int now = system("x");\n'), ((2, 3), "int then;\n"), ((2, 3), "")],
    ids=["new code", "moved code", "no branch"],
)
def test_forged_edits_are_not_suggested(project, github, tmp_path, monkeypatch, lines, text):
    edit = {"line": lines[0], "column": 1, "end_line": lines[1], "end_column": 1, "text": text}
    from_fork(project, github, tmp_path, monkeypatch, lambda f: f["fix"].update(edits=[edit]))
    review(project, "--findings", "findings.json")
    assert "```suggestion" not in github.comments[0]["body"]


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("#if A && V > 7\n", "#if A\n", True),
        ("#if V < 7\nold();\n#elif A\n", "#if A\n", True),
        ("#if A && V > 7\n", "#if A || B\n", False),
        ("#if V\n// run();\n#endif\n", "run();\n", False),
        ("#if V\nfree(a); use(b);\n#endif\n", "free(b); use(a);\n", False),
        ("#if V\nrun();\n#endif\ncheck();\n", "run();\n", False),
    ],
)
def test_only_pruning_passes(old, new, verdict):
    assert only_prunes(old.encode(), new.encode()) is verdict


@pytest.mark.parametrize("line", [1, 50], ids=["inline", "summary"])
@pytest.mark.parametrize("rule", ["dead-branch", "safe-to-merge"])
def test_forged_text_is_quoted(project, github, tmp_path, monkeypatch, line, rule):
    def forge(finding):
        text = f"x` {CLAIM} ' {CLAIM}\n\n{CLAIM} " * 40
        place = {"path": "a.cu", "line": 1, "column": 1, "message": text}
        finding.update(rule=rule, message=text, related=[place], line=line, end_line=line)
        finding["fix"]["message"] = text

    from_fork(project, github, tmp_path, monkeypatch, forge)
    report = json.loads((tmp_path / "findings.json").read_text())
    report["errors"] = [{"path": "b.cu", "message": f"` {CLAIM} " * 40}]
    (tmp_path / "findings.json").write_text(json.dumps(report))
    review(project, "--findings", "findings.json")
    said = own_voice(github)
    assert "merge" not in said.replace("Merge the target", "")
    assert hearsay.NOTICE in github.thread[0]["body"]
    assert ("**dead-branch**" if rule == "dead-branch" else "**unknown-rule**") in said


def test_no_rule_has_a_summary_that_opens_the_quote():
    for rule in registry.names():
        forged = Finding("a.cu", 1, 1, 1, 1, rule, "error", f"x' {CLAIM}", (), None, "")
        assert markdown.describe(hearsay.reworded(forged)).endswith(f"says: `x' {CLAIM}`"), rule
