"""`report` agrees with `fix`, maps the library's use, and keeps source text as text."""

import json
from html.parser import HTMLParser

import pytest

CONV = """\
#pragma once
#include <cudnn.h>
template <typename T> class FastConv {
  void Run() {
#if CUDNN_MAJOR < 7
    EachGroup("<script>alert(1)</script>");
#elif CUDNN_VERSION < 8200 && WITH_OLD
    cudnnGetConvolutionForwardAlgorithm(handle);
#else
    cudnnConvolutionForward(handle);
#endif
    cudnnRNNForwardTraining(handle);
  }
};
"""
CALLER = """\
#if USE_CUDNN
#include "conv.h"
static FastConv<float>& Cached() { static FastConv<float> op; return op; }
#endif
void Convolve(Param param) {
#if USE_CUDNN
  if (!param.cudnn_off && !getenv("APP_DISABLE_CUDNN")) return Cached().Run();
#else
  Slow();
#endif
}
void Pool(Param param) {
  if (param.use_cudnn) Other();
}
"""
FILES = {"conv.h": CONV, "conv.cc": CALLER, "init.cc": "void Start() { cudnnCreate(&handle); }\n"}


def report(project, *arguments):
    result = project.run("report", "--format", "json", *arguments)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_each_floor_has_the_figures_of_fix(project):
    project.write(FILES).git("init", "-q")
    project.git("add", ".")
    floors = report(project)["libraries"][0]["floors"]
    assert [each["versions"] for each in floors] == ["7", "8", "8.2", "9"]
    assert [each["directives"] for each in floors] == [2, 2, 2, 2]
    for floor in floors:
        project.run("fix", "--cudnn", floor["versions"])
        figures = project.git("diff", "--numstat").stdout.decode().split()
        assert figures == [str(floor["lines_added"]), str(floor["lines_removed"]), "conv.h"]
        project.git("checkout", ".")


def test_a_library_is_counted_alone_and_the_stated_floors_together(project):
    project.write({**FILES, "k.cu": "#if CUDART_VERSION < 9000\nint old;\n#endif\n"})
    whole = report(project, "--cudnn", "8", "--cuda", "11")
    first = {each["name"]: each["floors"][0] for each in whole["libraries"]}
    assert {
        name: (e["versions"], e["stated"], e["lines_removed"]) for name, e in first.items()
    } == {
        "cudnn": ("8", True, 3),
        "cuda": ("11", True, 3),
    }
    assert whole["stated"]["lines_removed"] == 6
    assert project.read("conv.h") == CONV


def test_a_floor_counts_no_edit_that_a_plain_fix_leaves(project):
    kernel = "__global__ void Run() {\n#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700\n"
    project.write({"run.cu": kernel + "  Fast();\n#endif\n}\n"})
    assert not project.run("fix", "--diff", "--sm", "70").stdout
    assert project.run("fix", "--diff", "--unsafe", "--sm", "70").stdout
    assert not report(project, "--sm", "70")["stated"]["files"]


@pytest.mark.parametrize("method", ["", "spawn"])
def test_workers_give_the_same_report(project, monkeypatch, method):
    project.write(FILES)
    alone = report(project, "--cudnn", "7", "--jobs", "1")
    monkeypatch.setenv("CUDNNCOMPAT_START_METHOD", method)
    monkeypatch.setattr("cudnncompat.commands.report.trials.WORTH_WORKERS", 0)
    assert report(project, "--cudnn", "7", "--jobs", "2") == alone
    assert alone["libraries"][0]["floors"]


def test_the_api_that_blocks_each_newer_major(project):
    blockers = report(project.write(FILES), "--cudnn", "7")["libraries"][0]["blockers"]
    assert [(each["major"], each["name"], each["uses"][0]["line"]) for each in blockers] == [
        (8, "cudnnGetConvolutionForwardAlgorithm", 8),
        (9, "cudnnRNNForwardTraining", 12),
    ]


def test_what_blocks_cuda_and_how_much_has_a_fix(project):
    text = "void f() {\n  cudaThreadSynchronize();\n}\n"
    build = "set(CMAKE_CUDA_ARCHITECTURES 60 80)\n"
    whole = report(project.write({"a.cu": text, "CMakeLists.txt": build}), "--cuda", "12")
    (library,) = whole["libraries"]
    blockers = {(b["major"], b["rule"], len(b["uses"]), b["fixable"]) for b in library["blockers"]}
    assert blockers == {(13, "api-removed", 1, 1), (13, "api-architecture", 1, 1)}


def test_the_map_follows_a_call_to_its_flag_and_switches(project):
    conv, start = report(project.write(FILES))["libraries"][0]["uses"]
    assert conv == {
        "path": "conv.h",
        "calls": 3,
        "flags": ["USE_CUDNN"],
        "unguarded_calls": 0,
        "fallback": {"path": "conv.cc", "line": 8},
        "switches": [
            {"name": "APP_DISABLE_CUDNN", "kind": "environment", "path": "conv.cc", "line": 7},
            {"name": "cudnn_off", "kind": "parameter", "path": "conv.cc", "line": 7},
        ],
    }
    assert (start["flags"], start["unguarded_calls"], start["switches"]) == ([], 1, [])


def test_a_stub_or_a_comment_is_no_call(project):
    stub = "cudnnStatus_t cudnnCreate(...) { return 0; }\n// cudnnDestroy(handle)\n"
    assert report(project.write({"stub.h": stub}))["libraries"] == []
    assert "None of 1 file" in project.run("report").stdout


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_the_formats_for_people(project, form):
    out = project.write(FILES).run("report", "--cudnn", "7", "--format", form).stdout
    for phrase in ("7 (stated)", "Hot files at cuDNN 7", "API that blocks cuDNN 9", "cudnn_off"):
        assert phrase in out


def test_every_library_gets_a_map(project):
    text = "#if USE_NCCL\nvoid Sum(P p) { if (p.use_nccl) ncclAllReduce(a, b); }\n#endif\n"
    (library,) = report(project.write({"a.cc": text}))["libraries"]
    (use,) = library["uses"]
    assert (library["name"], use["flags"]) == ("nccl", ["USE_NCCL"])
    assert [switch["name"] for switch in use["switches"]] == ["use_nccl"]


def test_what_a_missing_fact_holds_back_is_what_fix_then_removes(project):
    files = {
        "config.h": "#ifdef __HIP_DEVICE_COMPILE__\n#endif\n",
        "a.cu": "#if CUDART_VERSION < 11000\nint old;\n#endif\nint now;\n",
    }
    (fact,) = report(project.write(files), "--cuda", "12")["missing_facts"]
    assert (fact["lines"], fact["evidence"]) == (3, {"path": "config.h", "line": 1})
    text = project.run("report", "--cuda", "12").stdout
    assert "3 more lines if `hip = false` under `[cuda]`" in text
    assert report(project)["missing_facts"] == [fact]
    project.write({"cudnncompat.toml": f"[{fact['library']}]\n{fact['setting']}\n"})
    assert report(project, "--cuda", "12")["missing_facts"] == []
    assert project.fixed(files["a.cu"], "--cuda", "12", name="a.cu") == "int now;\n"


def test_the_checklist_has_what_the_fixes_leave(project):
    files = {
        "a.cc": "#include <cudnn.h>\n#if CUDNN_MAJOR < 7\n// cuDNN 6\n#endif\n// For cuDNN 7.\n",
        "README.md": "Needs cuDNN 7.\n\nOr cuDNN 6.\n",
    }
    text = project.write(files).run("report", "--cudnn", "8", "--format", "markdown").stdout
    run, readme, comment = [line for line in text.splitlines() if line.startswith("- [ ]")]
    assert text.index("## Left to do") == text.index("\n## ") + 1
    assert readme.startswith("- [ ] `README.md:1`: `cuDNN 7`") and "line 3" in readme
    assert comment.startswith("- [ ] `a.cc:2`: `cuDNN 7`")
    listed = report(project, "--cudnn", "8")["checklist"]
    project.run(*run.split("`")[1].split()[1:])
    left = project.findings("--cudnn", "8", "--select", "dead,stale-mention")
    assert listed == [{field: finding[field] for field in listed[0]} for finding in left]


def test_a_single_floor_gets_no_chart(project):
    project.write(FILES)
    for floor, has_chart in (("7", True), ("9", False)):
        project.run("report", "--cudnn", floor, "--html", "out.html")
        assert ("figure" in Page(project.read("out.html")).tags) == has_chart


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_page_is_self_contained_and_source_stays_text(project):
    project.write({"a&amp;`b.h": CONV.encode() + b"// caf\xe9 \x1b[31m\n"})
    result = project.run("report", "--cudnn", "8", "--html", "out.html", "--format", "markdown")
    assert "`` a&amp;`b.h ``" in result.stdout
    text = project.read("out.html")
    page = Page(text)
    assert 'EachGroup("<script>alert(1)</script>");' in page.text
    assert "a&amp;`b.h" in page.text
    assert not page.tags & {"script", "link", "img", "iframe"}
    assert all(each.startswith("#") for each in page.links)
    assert not any(each in text for each in ("url(", "@import", "\x1b"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_the_page_shows_a_file_however_it_was_saved(project, encoding):
    text = "#if CUDNN_MAJOR == 7\r\nint caf\xe9;\r\n#endif\r\nint last;\r\n"
    project.write({"a.cc": text.encode(encoding)}).run("report", "--html", "out.html")
    assert "-int caf\xe9;-#endif int last;" in Page(project.read("out.html")).text


def test_a_malformed_file_is_named_and_the_rest_is_reported(project):
    result = project.write({**FILES, "bad.cc": "#if CUDNN_MAJOR < 7\n"}).run("report")
    assert result.exit_code == 2
    assert result.stderr.count("bad.cc:1: #if without #endif") == 1
    assert "Candidate floors" in result.stdout


@pytest.mark.parametrize("header", ["NvInfer.h", "tensorrt/NvInfer.h", "stdio.h"])
def test_only_a_library_in_use_is_searched_for_blockers(project, header):
    files = {"a.cc": f"#include <{header}>\nnvinfer1::IFullyConnectedLayer* layer;\n"}
    result = project.write(files).run("report")
    assert ("IFullyConnectedLayer" in result.stdout) == (header != "stdio.h")
