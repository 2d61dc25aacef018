"""Each format, decoded as its reader would. SARIF_SCHEMA names the schema to validate against."""

import html
import json
import os
import re
from pathlib import Path
from urllib.parse import unquote

import pytest

from cudnncompat import output
from cudnncompat.checks import registry
from cudnncompat.finding import Edit, Finding, Fix, Related
from cudnncompat.output.markdown import prose

POLICY = ("--cudnn", "8", "--require", "cudnn", "--select", "dead-branch,dead-operand")
NASTY = "a b,c %0A ::error::x\n::y `z`` @name <img src=x> [l](u) {0} *e* \x1b[2J \u202e é 😀"
SHOWN = NASTY.replace("\n", r"\n").replace("\x1b", r"\x1b").replace("\u202e", r"\u202e")
LEFT = "#if /* é😀 */ A && "
WIDE = f"{LEFT}CUDNN_MAJOR > 6 && B /* 😀 */\nint a;\n#endif\n"
CHAIN = "int a;\n#if CUDNN_MAJOR > 6\nint é;\n#else\nint b;\n#endif\nint c;\n"


def nasty(form):
    fix = Fix("safe", NASTY, (Edit(1, 1, 1, 2, NASTY),))
    related = (Related(NASTY + ".h", 2, 3, NASTY),)
    finding = Finding(NASTY + ".cu", 1, 1, 1, 2, "dead-branch", "error", NASTY, related, fix, NASTY)
    return output.render(form, [finding])


def report(project, form, files):
    result = project.write(files).run("check", *POLICY, "--format", form)
    assert result.exit_code == 1, result.stderr
    return result.stdout


def annotations(text):
    """As the runner parses them."""
    found = []
    for line in text.splitlines():
        head, message = line.removeprefix("::").split("::", 1)
        level, _, listed = head.partition(" ")
        pairs = (each.split("=", 1) for each in listed.split(","))
        found.append((level, {key: unquote(value) for key, value in pairs}, unquote(message)))
    return found


def sarif_results(text):
    log = json.loads(text)
    if schema := os.environ.get("SARIF_SCHEMA"):
        import jsonschema

        checker = jsonschema.FormatChecker()
        jsonschema.validate(log, json.loads(Path(schema).read_bytes()), format_checker=checker)
    (run,) = log["runs"]
    for result in run["results"]:
        rule = run["tool"]["driver"]["rules"][result["ruleIndex"]]
        assert rule["id"] == result["ruleId"]
        assert rule["help"]["text"]
        assert all(0 < len(rule[f"{k}Description"]["text"]) <= 1024 for k in ("short", "full"))
    return run["results"]


posix = pytest.mark.skipif(os.name == "nt", reason="Windows has no such file names")


@posix
@pytest.mark.parametrize("form", output.FORMATS)
def test_nothing_acts_on_a_terminal_or_a_runner(project, form):
    files = {NASTY + ".cu": f"#if CUDNN_MAJOR > 6 // {NASTY.replace(chr(10), '')}\n#endif\n"}
    for text in (nasty(form), report(project, form, files)):
        assert text.replace("\n", "").isprintable()
        assert len(re.findall(r"(?m)^\s*::", text)) == (form == "github")


@pytest.mark.parametrize("form", output.FORMATS)
def test_no_findings_is_a_valid_report(project, form):
    result = project.write({"a.cu": "int a;\n"}).run("check", *POLICY, "--format", form)
    assert result.exit_code == 0
    if form == "sarif":
        assert sarif_results(result.stdout) == []
    elif form in ("json", "gitlab", "rdjson"):
        assert "[]" in json.dumps(json.loads(result.stdout))
    else:
        assert result.stdout.strip() in ("", "### cudnncompat: 0 findings")


def test_only_text_folds_the_repeats_of_a_missing_name(project):
    text = "#include <cudnn.h>\n" + "int a = CUDNN_CONVOLUTION_FWD_PREFER_FASTEST;\n" * 3
    project.write({"a.cu": text})
    for form, count in (("text", 1), ("concise", 3)):
        result = project.run("check", "--cudnn=8", "--select=api-removed", "--format", form)
        assert result.stdout.count("api-removed") == count


def test_text_says_one_cause_once_at_its_place(project):
    project.write({"w.h": "#include <windows.h>\n"})
    cause = (Related("w.h", 1, 10, "define NOMINMAX before this include"),)
    use = Finding(
        "a.cu", 1, 1, 1, 2, "windows-macro-clash", "error", "min", cause, None, "x", "NOMINMAX"
    )
    uses = [use._replace(path=path, line=line) for path in ("a.cu", "b.cu") for line in range(1, 9)]
    text = output.render("text", uses)
    assert text.count("[windows-macro-clash]: ") == 1
    assert text.startswith("w.h:1:10: error[windows-macro-clash]: define NOMINMAX")
    assert "16 findings in 2 files" in text and "| #include <windows.h>" in text
    assert output.render("concise", uses).count("\n") == 16


@posix
@pytest.mark.parametrize(
    "name", ["::error::x.cu", " ::error::x.cu", "##[error]x.cu", "##vso[a]x.cu"]
)
def test_no_path_or_source_line_starts_a_ci_command(project, name):
    project.write({name: "#if CUDNN_MAJOR > 6 // ##[error]y\nint a = cudnnCreate(0);\n#endif\n"})
    runs = [("check", *POLICY, "--format", form) for form in output.FORMATS]
    runs += [("report", "--cudnn", "8", "--format", form) for form in ("text", "markdown", "json")]
    for arguments in [*runs, ("doctor", "--", name)]:
        text = project.run(*arguments).output
        assert "x.cu" in text
        assert not re.search(r"(?m)##(vso)?\[|^\s*::(?!warning file=)", text), arguments
    assert project.findings(*POLICY)[0]["path"] == name


def test_sarif_lists_every_rule_and_links_related_places(project):
    (run,) = json.loads(nasty("sarif"))["runs"]
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == list(registry.names())
    (result,) = run["results"]
    links = re.findall(r"\[(?:\\.|[^\\\[\]])*\]\((\d+)\)", result["message"]["text"])
    assert [*map(int, links)] == [place["id"] for place in result["relatedLocations"]] == [1]


def test_a_file_that_cannot_be_checked_is_named_beside_the_results(project):
    project.write({"a.cu": CHAIN, "bad.cu": "#if CUDNN_MAJOR > 1\n"})
    as_json, as_sarif = (
        project.run("check", *POLICY, "--format", f).stdout for f in ("json", "sarif")
    )
    assert [error["path"] for error in json.loads(as_json)["errors"]] == ["bad.cu"]
    assert sarif_results(as_sarif)
    assert "bad.cu" in str(json.loads(as_sarif)["runs"][0]["invocations"])


def test_concise(project):
    assert nasty("concise") == f"{SHOWN}.cu:1:1: dead-branch: {SHOWN}\n"


@posix
def test_github_escapes(project):
    ((level, properties, message),) = annotations(nasty("github"))
    assert (level, properties["file"]) == ("error", SHOWN.replace(r"\n", "\n") + ".cu")
    assert message == f"{SHOWN}\n{SHOWN}.h:2: {SHOWN}"


@posix
def test_json_formats_keep_the_exact_path(project):
    (result,) = sarif_results(nasty("sarif"))
    uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert re.fullmatch(r"[\w%.-]+", uri, re.ASCII)
    assert unquote(uri) == NASTY + ".cu"
    assert result["message"]["text"].format().split("\n")[0] == SHOWN.replace("](", "] (")
    assert json.loads(nasty("gitlab"))[0]["location"]["path"] == NASTY + ".cu"
    assert json.loads(nasty("rdjson"))["diagnostics"][0]["location"]["path"] == NASTY + ".cu"


@pytest.mark.parametrize(
    "text", [NASTY, "www.example.com :smile: #12 GH-3 $x$ a|b ~~s~~ &amp; _i_ \\", "`", "`a ]: x"]
)
def test_markdown_renders_as_the_same_text(text):
    try:
        from cmarkgfm import github_flavored_markdown_to_html as to_html
    except ImportError:
        to_html = pytest.importorskip("markdown_it").MarkdownIt().render
    finding = Finding(text, 1, 1, 1, 2, "dead-branch", "error", text, (), None, "")
    page = to_html(output.render("markdown", [finding]))
    assert set(re.findall(r"<(\w+)", page)) == {"h3", "ul", "li", "strong", "code"}
    shown = SHOWN if text == NASTY else text
    assert f"at {shown}:1:1: {shown}\n" in html.unescape(re.sub("<.*?>", "", page))
    # GitHub looks for mentions, references and emoji in all text outside code.
    assert not re.search(r"[@#$]|:\w|GH-", re.sub("<code>.*?</code>", "", page))


def test_markdown_keeps_quoted_code_together():
    assert prose("'A_B >= 7' is true; set x = 1") == "`A_B >= 7` is true; set x = 1"
    assert prose("Did cuDNN drop cudnnFoo?") == "Did cuDNN drop `cudnnFoo`?"
    assert prose("set `hip = false` (or 'a b').") == "set `hip = false` (or `a b`)."


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_columns_are_in_each_formats_unit(project, mark):
    files = {"a.cu": mark + WIDE}
    test = "CUDNN_MAJOR > 6"
    assert f"a.cu:1:{len(LEFT) + 1}: " in report(project, "concise", files)
    ((_, properties, _),) = annotations(report(project, "github", files))
    assert WIDE[int(properties["col"]) - 1 : int(properties["endColumn"]) - 1] == test
    (result,) = sarif_results(report(project, "sarif", files))
    region = result["locations"][0]["physicalLocation"]["region"]
    units = WIDE.encode("utf-16-le")[2 * region["startColumn"] - 2 : 2 * region["endColumn"] - 2]
    assert units.decode("utf-16-le") == test
    (entry,) = json.loads(report(project, "rdjson", files))["diagnostics"]
    start, end = (entry["location"]["range"][key]["column"] - 1 for key in ("start", "end"))
    assert (mark + WIDE).encode()[start:end].decode() == test


def replaced(text, encoding, start, end, new):
    lines = [each.encode(encoding) for each in text.splitlines(keepends=True)]
    size = len("a".encode(encoding))
    first, last = (
        len(b"".join(lines[: n - 1])) + (column - 1) * size for n, column in (start, end)
    )
    data = b"".join(lines)
    return data[:first].decode(encoding) + new + data[last:].decode(encoding)


@pytest.mark.parametrize("text", [WIDE, CHAIN, CHAIN.replace("\n", "\r\n")])
def test_fixes_in_sarif_and_rdjson_give_what_fix_gives(project, text):
    by_sarif = text
    (change,) = sarif_results(report(project, "sarif", {"a.cu": text}))[0]["fixes"][0][
        "artifactChanges"
    ]
    for each in reversed(change["replacements"]):
        region = each["deletedRegion"]
        ends = [(region[f"{key}Line"], region[f"{key}Column"]) for key in ("start", "end")]
        by_sarif = replaced(by_sarif, "utf-16-le", *ends, each["insertedContent"]["text"])
    diagnostics = json.loads(report(project, "rdjson", {}))["diagnostics"]
    (suggestion,) = [each for entry in diagnostics for each in entry.get("suggestions", [])]
    ends = [(each["line"], each["column"]) for each in suggestion["range"].values()]
    by_rdjson = replaced(text, "utf-8", *ends, suggestion["text"])
    assert by_sarif == by_rdjson == project.fixed(text, *POLICY, name="a.cu") != text


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_other_encodings_get_no_machine_applied_fix(project, encoding):
    files = {"a.cu": CHAIN.encode(encoding)}
    assert "suggestions" not in report(project, "rdjson", files)
    assert "fixes" not in sarif_results(report(project, "sarif", files))[0]


def test_gitlab_fingerprints_are_distinct_and_survive_moved_lines(project):
    def fingerprints(text):
        return [
            each["fingerprint"] for each in json.loads(report(project, "gitlab", {"a.cu": text}))
        ]

    before = fingerprints(CHAIN * 2)
    assert len(set(before)) == len(before) >= 2
    assert fingerprints("// New.\n" + CHAIN * 2) == before


def test_forges_get_paths_from_the_top_of_the_repository(project, monkeypatch):
    project.write({"src/a.cu": CHAIN}).git("init", "-q")
    monkeypatch.chdir("src")
    for form in ("github", "sarif", "gitlab"):
        assert "src/a.cu" in report(project, form, {})
    assert '"a.cu"' in report(project, "rdjson", {})


def test_sarif_keeps_the_build_breaks_when_there_are_too_many_results(project, monkeypatch):
    monkeypatch.setattr("cudnncompat.output.sarif._MOST_RESULTS", 2)
    project.write({"a.cu": "x\n"})
    tidy = Finding("a.cu", 1, 1, 1, 2, "dead-branch", "warning", "old", (), None, "x")
    broken = tidy._replace(rule="api-removed", severity="error")
    (run,) = json.loads(output.render("sarif", [tidy, tidy, broken]))["runs"]
    assert [result["ruleId"] for result in run["results"]] == ["api-removed", "dead-branch"]
    (notice,) = run["invocations"][0]["toolExecutionNotifications"]
    assert notice["message"]["text"].startswith("Only 2 of 3 findings")


def test_text_shows_the_severity(project):
    broken = Finding("a.cu", 1, 1, 1, 2, "api-removed", "error", "gone", (), None, "x")
    assert output.render("text", [broken]).startswith("a.cu:1:1: error[api-removed]: gone\n")
