"""What the bot says first, what it leaves unsaid, and how it treats its earlier comments."""

import pytest

from tests.support.fake_github import Refusal
from tests.support.pull_request import CONFIG, DEAD, FILLER, open_pull, push, review

EVERY_RULE = {"cudnncompat.toml": CONFIG.partition("\n")[2]}
BREAK = "#include <cudnn.h>\nint Gone() { return CUDNN_CONVOLUTION_FWD_PREFER_FASTEST; }\n"


def test_build_breaks_get_the_inline_comments_first(project, github):
    open_pull(project, github, {"a.cu": DEAD, "z.cu": BREAK}, EVERY_RULE)
    review(project, "--max-comments", "1")
    assert [comment["path"] for comment in github.comments] == ["z.cu"]


def test_a_long_summary_is_folded_by_rule_with_the_breaks_on_top(project, github):
    old = {f"old{number}.cu": DEAD for number in range(11)}
    open_pull(project, github, {"a.cu": FILLER}, {**EVERY_RULE, **old, "z.cu": BREAK})
    review(project)
    body = github.thread[0]["body"]
    breaks = body.index("<details open><summary><b>api-removed</b>: 1 finding</summary>")
    assert breaks < body.index("<details><summary><b>dead-branch</b>: 11 findings</summary>")


def test_a_comment_stays_when_its_line_is_edited(project, github):
    open_pull(project, github, {"a.cu": BREAK}, EVERY_RULE)
    review(project)
    push(project, github, {"a.cu": BREAK.replace("Gone", "Renamed")})
    review(project)
    review(project)
    assert len(github.comments) == len(github.open_comments) == 1
    assert [request[0] for request in github.writes] == ["POST", "PATCH"]


def test_the_same_rule_far_away_is_another_finding(project, github):
    open_pull(project, github, {"a.cu": BREAK + FILLER}, EVERY_RULE)
    review(project)
    include, call = BREAK.replace("Gone", "Other").splitlines(keepends=True)
    push(project, github, {"a.cu": include + FILLER + call})
    review(project)
    assert [comment["line"] for comment in github.open_comments] == [12]


def test_a_comment_stays_when_its_file_is_renamed(project, github):
    open_pull(project, github, {"a.cu": DEAD})
    review(project)
    project.git("mv", "a.cu", "b.cu")
    push(project, github, {})
    review(project)
    review(project)
    (comment,) = github.open_comments
    assert len(github.comments) == 1
    assert comment["body"].endswith("Run `cudnncompat fix b.cu`.")


def test_a_copy_of_a_file_gets_its_own_comment(project, github):
    open_pull(project, github, {"a.cu": DEAD})
    review(project)
    push(project, github, {"b.cu": DEAD})
    review(project)
    assert [comment["path"] for comment in github.open_comments] == ["a.cu", "b.cu"]


@pytest.mark.parametrize(("headers", "waits"), [({}, [2, 4]), ({"retry-after": 7}, [7, 7])])
def test_a_write_backs_off_on_a_server_error(project, github, naps, headers, waits):
    def fail(method, *_):
        if method == "POST":
            raise Refusal(503, "Unavailable", headers)

    open_pull(project, github, {"a.cu": DEAD})
    github.before.append(fail)
    review(project, status=2)
    assert [nap for nap in naps if nap != 1] == waits


def test_nothing_is_posted_that_only_a_setting_would_settle(project, github):
    base = {"cudnncompat.toml": '[cuda]\nversions = "12"\nhip = true\n'}
    test = "#include <cuda.h>\n#if CUDA_VERSION >= 11000\nint pooled;\n#endif\n"
    open_pull(project, github, {"a.cc": test}, base)
    assert [finding["rule"] for finding in project.findings()] == ["dead-presence-test"]
    review(project)
    assert github.writes == []
