"""`review`, from the command line to a loopback server that stands in for GitHub."""

import json
import time

import pytest

from tests.support.fake_github import PULL, REPO, THREAD, TOKEN, Refusal, Server
from tests.support.paths import ROOT
from tests.support.pull_request import DEAD, FILLER, from_fork, open_pull, push, review

CASES = ROOT / "tests/cases/rewrite/required"


@pytest.fixture
def elsewhere():
    server = Server(lambda *request: (200, [], {}))
    yield server
    server.close()


def refuse(github, when, *answer, times=1, hooks="before"):
    left = [times]

    def hook(*request):
        if request == when and left[0]:
            left[0] -= 1
            raise Refusal(*answer)

    getattr(github, hooks).append(hook)


def test_one_review_and_one_summary_and_nothing_twice(project, github):
    open_pull(project, github, {"a.cu": DEAD + FILLER + DEAD}, {"old.cu": DEAD})
    review(project)
    (posted,) = github.reviews
    assert [(c["start_line"], c["line"]) for c in posted["comments"]] == [(1, 5), (16, 20)]
    assert all(c["body"].endswith("```suggestion\nint now;\n```") for c in posted["comments"])
    (summary,) = github.thread
    assert f"/acme/ops/blob/{github.head}/old.cu#L1" in summary["body"]
    assert "a.cu" not in summary["body"]
    review(project)
    assert len(github.writes) == 2


def test_the_summary_is_updated_in_place(project, github):
    open_pull(project, github, {"a.cu": FILLER}, {"old.cu": DEAD})
    review(project)
    push(project, github, {"old.cu": "int now;\n"})
    review(project)
    assert [each[0] for each in github.writes] == ["POST", "PATCH"]
    assert "0 findings" in github.thread[0]["body"]


def test_a_clean_change_gets_no_comment(project, github):
    open_pull(project, github, {"a.cu": FILLER}, {"old.cu": DEAD})
    review(project, "--changed-since", "main")
    assert not github.writes


def test_after_a_push_only_the_new_copy_gets_a_comment(project, github):
    open_pull(project, github, {"a.cu": DEAD})
    review(project)
    push(project, github, {"a.cu": DEAD + FILLER + DEAD})
    github.comments[0].update(start_line=16, line=20)
    review(project)
    assert [each["line"] for each in github.reviews[1]["comments"]] == [5]
    for comment in github.comments:
        comment["line"] = None
    review(project)
    assert len(github.reviews) == 2


@pytest.mark.parametrize("saved", [False, True])
def test_suggestions_give_what_fix_gives(project, github, tmp_path, saved):
    def is_plain(raw):
        return (
            raw.count(b"\r\n") in (0, raw.count(b"\n"))
            and raw == raw.decode(errors="ignore").encode()
        )

    files = {each.name: each.read_bytes() for each in CASES.glob("*.in.c*")}
    files = {f"{name[:-6]}/{name}": raw for name, raw in files.items() if is_plain(raw)}
    files["fence/a.cu"] = '#if CUDNN_MAJOR > 6\nauto é = R"(\n````\n)";\n#endif\n'
    open_pull(
        project, github, files, {"cudnncompat.toml": (CASES / "cudnncompat.toml").read_text()}
    )
    arguments = ["--select", "dead-branch,dead-operand"]
    fixed = project.run("fix", "--diff", *arguments).stdout_bytes
    if saved:
        findings = tmp_path / "findings.json"
        findings.write_text(json.dumps({"findings": project.findings(*arguments)}))
        arguments = ["--findings", findings]
    review(project, *arguments, "--max-comments", 1000)
    assert len(github.comments) > 50
    github.apply_suggestions(project)
    suggested = {name: project.read(name) for name in files}
    project.git("checkout", ".")
    project.git("apply", input=fixed)
    assert suggested == {name: project.read(name) for name in files}


def test_one_missing_name_gets_one_comment(project, github):
    text = "#include <cudnn.h>\n" + "int a = CUDNN_CONVOLUTION_FWD_PREFER_FASTEST;\n" * 3
    open_pull(project, github, {"a.cu": text})
    review(project, "--select", "api-removed")
    (comment,) = github.comments
    assert (comment["line"], github.thread) == (2, [])
    assert "also on lines 3, 4" in comment["body"]


def test_half_a_pair_is_never_suggested(project, github):
    text = f"#if {{}}\n{FILLER}#endif\n{{}}"
    base = {"one.cu": text.format("A", ""), "two.cu": text.format("A", "")}
    test = "CUDNN_MAJOR >= 7"
    files = {"one.cu": text.format(test, ""), "two.cu": text.format(test, "int more;\n")}
    open_pull(project, github, files, base)
    review(project)
    assert [(each["path"], each["line"]) for each in github.comments] == [(n, 1) for n in files]
    assert not any("```" in each["body"] for each in github.comments)


@pytest.mark.parametrize("text", [b"// caf\xe9\n" + b"\n" * 9, b"// a\rint a;\n" + b"\n" * 9])
def test_no_suggestion_where_github_reads_the_file_otherwise(project, github, text):
    files = {"a.cu": text + DEAD.encode() + FILLER.encode()}
    open_pull(project, github, files, {"a.cu": text})
    review(project)
    assert github.comments
    assert not any("```" in each["body"] for each in github.comments)


def test_paging_the_cap_and_a_file_without_a_patch(project, github):
    open_pull(project, github, {f"f{n:02}.cu": DEAD for n in range(35)})
    github.page_size = 4
    del github.files[0]["patch"]
    github.thread += [{"id": n + 1, "user": None, "body": "thanks"} for n in range(9)]
    review(project)
    review(project)
    assert len(github.writes) == 2
    assert [each["path"] for each in github.comments] == [f"f{n:02}.cu" for n in range(1, 31)]
    assert all(f"f{n:02}.cu" in github.thread[-1]["body"] for n in (0, 31, 34))


def test_long_texts_stay_within_the_limit(project, github):
    long = f"#if CUDNN_MAJOR >= 7\n{FILLER * 600}#endif\n"
    open_pull(project, github, {"a.cu": long}, {"old.cu": DEAD * 600})
    review(project)
    assert "```" not in github.comments[0]["body"]
    assert "more, which" in github.thread[0]["body"]


@pytest.mark.parametrize("user", [None, {"login": "release-bot", "type": "User"}])
def test_a_mark_typed_by_somebody_else_does_not_count(project, github, user):
    open_pull(project, github, {"a.cu": DEAD}, {"old.cu": DEAD})
    github.user = user or github.user
    review(project)
    for comment in github.comments + github.thread:
        comment["user"] = {"login": "visitor", "type": "User"}
    review(project)
    review(project)
    assert [each[0] for each in github.writes] == ["POST"] * 4


@pytest.mark.parametrize("when", [PULL, f"{PULL}/files"])
def test_nothing_is_posted_once_the_head_has_moved(project, github, when):
    open_pull(project, github, {"a.cu": DEAD}, {"old.cu": DEAD})
    github.before.append(lambda _, path: path == when and setattr(github, "head", "f" * 40))
    assert "head is ffffffffff" in review(project).stderr
    assert not github.writes


def test_without_an_event_the_checkout_must_be_the_head(project, github, monkeypatch):
    open_pull(project, github, {"a.cu": DEAD})
    monkeypatch.delenv("GITHUB_EVENT_PATH")
    assert "--pr" in review(project, status=2).stderr
    project.git("commit", "-qm", "local", "--allow-empty")
    assert "not posted" in review(project, "--pr", 7).stderr
    review(project, "--pr", 7, "--commit", github.head[:8])
    assert len(github.reviews) == 1


def test_a_merge_commit_with_other_line_numbers_gets_no_wrong_comment(project, github):
    open_pull(project, github, {"a.cu": FILLER + DEAD, "b.cu": DEAD}, {"a.cu": FILLER})
    project.write({"a.cu": "int from_main;\n" + FILLER + DEAD})
    assert "check out the head commit" in review(project).stderr
    assert [each["path"] for each in github.comments] == ["b.cu"]
    assert "a.cu" in github.thread[0]["body"]


def test_paths_count_from_the_top(project, github, monkeypatch):
    open_pull(project, github, {"src/a b,é.cu": DEAD})
    monkeypatch.chdir("src")
    review(project)
    assert github.comments[0]["path"] == "src/a b,é.cu"


def test_a_rejected_review_goes_into_the_summary(project, github):
    open_pull(project, github, {"a.cu": DEAD})
    refuse(github, ("POST", f"{PULL}/reviews"), 422, "Line could not be resolved")
    assert "Line could not be resolved" in review(project).stderr
    assert "a.cu" in github.thread[0]["body"]


@pytest.mark.parametrize(
    ("answer", "waits"),
    [
        ((429, "slow down", {"retry-after": 7}), [7, 7]),
        ((403, "You have exceeded a secondary rate limit"), [60, 120]),
        ((403, "spent", {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 1020}), [21, 21]),
    ],
)
def test_rate_limits_are_waited_out(project, github, naps, monkeypatch, answer, waits):
    open_pull(project, github, {"a.cu": DEAD})
    monkeypatch.setattr(time, "time", lambda: 1000)
    refuse(github, ("POST", f"{PULL}/reviews"), *answer, times=2)
    review(project)
    assert (naps, len(github.reviews)) == (waits, 1)


@pytest.mark.parametrize(
    ("answer", "waits"),
    [
        ((429, "slow down", {"retry-after": 1}), [1, 1, 1]),
        ((429, "slow down", {"retry-after": 3600}), []),
        ((503, "down"), [1, 2, 4]),
        ((401, f"Bad credentials: {TOKEN}"), []),
        ((404, "Not Found"), []),
    ],
)
def test_retries_are_bounded(project, github, naps, answer, waits):
    open_pull(project, github, {"a.cu": DEAD})
    refuse(github, ("GET", PULL), *answer, times=99)
    result = review(project, status=2)
    assert naps == waits
    assert result.stdout.startswith("::warning file=a.cu,line=1")


@pytest.mark.parametrize("hooks", ["before", "after"])
@pytest.mark.parametrize("path", [f"{PULL}/reviews", THREAD])
def test_a_write_with_no_clear_answer_is_made_once(project, github, hooks, path):
    open_pull(project, github, {"a.cu": DEAD}, {"old.cu": DEAD})
    refuse(github, ("POST", path), 502, "Server Error", hooks=hooks)
    review(project)
    assert (len(github.reviews), len(github.thread)) == (1, 1)


def test_a_read_only_token_gets_annotations(project, github, monkeypatch, tmp_path, naps):
    open_pull(project, github, {"a.cu": DEAD}, {"old.cu": DEAD})
    github.read_only = True
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    result = review(project)
    assert result.stdout == project.run("check", "--format", "github").stdout != ""
    assert "old.cu" in (tmp_path / "summary.md").read_text()
    assert (len(github.writes), naps) == (1, [])


def test_a_dry_run_prints_what_a_real_run_posts(project, github):
    open_pull(project, github, {"a.cu": DEAD}, {"old.cu": DEAD})
    planned = json.loads(review(project, "--dry-run").stdout)
    assert not github.writes
    review(project)
    assert planned == [{"method": m, "path": p, "body": b} for m, p, _, b in github.writes]


def test_a_redirect_on_the_same_host_keeps_the_method(project, github):
    open_pull(project, github, {"a.cu": DEAD})
    target = {"location": f"{github.url}{PULL}/reviews"}
    refuse(github, ("POST", f"{PULL}/reviews"), 301, "Moved", target)
    review(project)
    assert len(github.reviews) == 1


@pytest.mark.parametrize("how", ["redirect", "paging link"])
def test_no_request_goes_to_another_host(project, github, elsewhere, how):
    open_pull(project, github, {"a.cu": DEAD, "b.cu": DEAD})
    if how == "redirect":
        refuse(github, ("GET", PULL), 307, "Moved", {"location": elsewhere.url + PULL})
    else:
        github.page_size, github.link_base = 1, elsewhere.url
    assert f"{how} leads to another host" in review(project, status=2).stderr
    assert not elsewhere.requests


def test_a_broken_token_is_not_quoted(project, github, monkeypatch):
    open_pull(project, github, {"a.cu": DEAD})
    monkeypatch.setenv("GITHUB_TOKEN", f"{TOKEN}\nmore")
    assert "GITHUB_TOKEN" in review(project, status=2).stderr
    assert not github.requests


def test_a_fork_is_found_by_its_branch_and_commit(project, github, tmp_path, monkeypatch):
    from_fork(project, github, tmp_path, monkeypatch)
    review(project, "--findings", "findings.json")
    assert github.requests[0][1] == f"{REPO}/pulls"
    assert github.comments[0]["body"].endswith("```suggestion\nint now;\n```")
    github.head = "f" * 40
    assert "no open pull request" in review(project, "--findings", "findings.json").stderr


@pytest.mark.parametrize(
    "change",
    [
        {"path": "../a.cu"},
        {"path": "/a.cu"},
        {"rule": "**@everyone**"},
        {"line": True},
        {"line": 0},
        {"line": 99},
        {"severity": ["error"]},
        {"message": None},
        {"related": [1]},
        {"fix": 3},
        {"fix": {"safety": "safe", "message": "", "edits": []}},
    ],
    ids=str,
)
def test_a_wrong_findings_file_is_refused(project, github, tmp_path, monkeypatch, change):
    from_fork(project, github, tmp_path, monkeypatch, lambda finding: finding.update(change))
    result = review(project, "--findings", "findings.json", status=2)
    assert "findings.json: finding 1: " in result.stderr
    assert not github.requests


@pytest.mark.parametrize("text", ["", "[]", "{", "[" * 100_000, '{"findings": 1}'], ids=len)
def test_other_files_are_refused(project, github, text):
    open_pull(project, github, {"findings.json": text})
    assert "not the output of" in review(project, "--findings", "findings.json", status=2).stderr


def test_a_forged_finding_stays_text_and_keeps_the_pair(project, github, tmp_path, monkeypatch):
    def forge(finding):
        finding["message"] = "ask @someone\n```suggestion\nx\n```\n<img src=x> \ud800"
        finding["fix"]["edits"] = [
            {"line": 1, "column": 1, "end_line": 2, "end_column": 1, "text": ""}
        ]

    from_fork(project, github, tmp_path, monkeypatch, forge)
    review(project, "--findings", "findings.json")
    body = github.comments[0]["body"]
    assert "\n```" not in body
    assert r"says: `ask @someone\n'''suggestion\nx\n'''\n<img src=x> \ud800`" in body
