"""`stale-mention`: the spellings that it knows, their look-alikes, and what a finding covers."""

import pytest

POLICY = ("--cuda", "12", "--sm", "70", "--cudnn", "8.2", "--msvc", "2019")


def found(project, name, text):
    return project.write({name: text}).findings(*POLICY, "--select", "stale-mention")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("README.md", "Needs CUDA Toolkit 11.8+."),
        ("README.md", "* `nvcc`    version 11.4+"),
        ("README.md", "Tested with CUDA 12.4, 12.0 and 11.8."),
        ("README.md", "需要CUDA 11.x"),
        ("README.md", "cuDNN v7 or newer"),
        ("README.md", "cuDNN 8.1"),
        ("README.md", "Visual Studio 2017"),
        ("README.md", "Compute capability >= 6.0"),
        ("README.md", "Runs on Maxwell GPUs and newer."),
        ("install.rst", "pip install demo-cu118"),
        ("env.yml", "- cuda-version=11.8"),
        ("env.yml", "- cudatoolkit>=11.2,<13"),
        ("ci.yml", "cuda:\n  - '12.4'\n  - '11.8'"),
        ("ci.yml", "run: apt-get install cuda-libraries-dev-11-8"),
        ("gpu.Dockerfile", "ARG CUDA_VERSION=11.8.0"),
        ("build.sh", 'local cudaVersion="${CUDA_VER:-11.8.0}"'),
        ("build.sh", 'export TORCH_CUDA_ARCH_LIST="7.0+PTX 6.1"'),
        ("Makefile", "FLAGS = -gencode arch=compute_52,code=sm_52"),
        ("CMakeLists.txt", 'set(CMAKE_CUDA_ARCHITECTURES "60-real;80")'),
        ("a.cu", "// Before CUDA 12, this was slow."),
        ("a.cu", "// A compiler bug, fixed in CUDA 12.0."),
        ("a.cu", "// For CUDA 11. Remove it once we need CUDA 12."),
        ("a.cu", "/* It crashes with CUDA\n * 11.2 */"),
        ("a.cu", "// This needs CUDA 11.2 or later."),
        ("a.cu", "// pre-Volta GPUs need this"),
        ("a.cu", '#error "CUDA 9 is required"'),
        ("a.cu", 'void f() { Fail("needs cuDNN 7.6"); }'),
        ("a.py", "skip('fails on CUDA 11.6')"),
        ("a.py", '"""Unless nvcc < 11.5."""\nprint "not Python 3"'),
        ("A.java", "int cuda11;  // CUDA 11.2 has no pools"),
        ("config.h.in", "#if @X@\n/* for CUDA 10 */"),
        ("a.pyx", "cdef int x  # as in CUDA 10.2"),
    ],
)
def test_what_names_a_dropped_version(project, name, text):
    assert len(found(project, name, text + "\n")) == 1


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("README.md", "CUDA 12, CUDA 12.0+, CUDA 13.1, cuDNN 8 and Visual Studio 2019."),
        ("README.md", "It makes CUDA 10x faster, or CUDA 10 times, with CUDA 8-bit types."),
        ("README.md", "Use cuda:1, cuda:7, cuda1 or barracuda 11. See a.cu:11. Pit 2013 vs 2015."),
        ("README.md", "Maxwell's equations on a GPU. Pascal strings."),
        ("README.md", "1. CUDA 12.4\n2. Python 3.11"),
        ("README.md", "Usage: --cuda-version <12|13>. Job CUDA13-2-0. Warps per SM    32"),
        ("README.md", "Only before CUDA 12.4."),
        ("README.md", "## News\n\n### 2020\n\nNow with CUDA 11.\n\n## Install"),
        ("docs/release-notes/2020.rst", "Now with CUDA 11."),
        ("NEWS.txt", "Now with CUDA 11."),
        ("data.json", '"CUDA 11"'),
        ("a.txt", "\0CUDA 11"),
        ("a.cu", "// A bug in CUDA 11.8 and 12.0."),
        ("a.cu", "// CUDA 11 crashes here.\n// So does CUDA 12.3."),
        ("a.cu", "// The input may change in CUDA 10.1 and above."),
        ("a.cu", "// The warp size (e.g., 32 threads for SM20)."),
        ("a.py", "# See https://example.invalid/lib+cuda11.2.txz"),
        ("a.cu", "int mode;  // Added in CUDA 11.3."),
        ("a.cu", "int cuda11 = sm_35 + Pascal(warp);"),
        ("a.cu", "#if A\n#endif  // CUDA 11"),
        ("a.py", '"""' + "\\" * 200 + "\ncuda11"),
        ("a.py", "cuda11 = cuda_version = 11"),
        ("CMakeLists.txt", "if(CUDA_VERSION VERSION_LESS 12.4)\nendif()"),
    ],
)
def test_what_does_not(project, name, text):
    assert found(project, name, text + "\n") == []


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_a_finding_on_a_comment_covers_the_code_below(project, encoding, newline):
    text = """\
struct Box {
  // Café: nvcc 11.8 cannot default this,
  // and nor can CUDA 11.7.
  Box(Box&& other) {
    int a;

#if A
#endif
  }

  int other;
};
"""
    (finding,) = found(project, "a.cu", text.replace("\n", newline).encode(encoding))
    assert (finding["line"], finding["column"], finding["end_line"]) == (2, 12, 9)
    assert [place["line"] for place in finding["related"]] == [9]
    assert "'nvcc 11.8'" in finding["message"]


def test_a_pack_of_your_own_has_its_spellings(project):
    pack = 'format = 1\nname = "zed"\ntitle = "Zed"\nreleases = ["1.0-1.3", "2.0"]\n'
    pack += '[[families]]\nheaders = ["zed.h"]\nmacros.ZED = { scale = [100, 1, 0] }\n'
    config = 'packs = ["zed.toml"]\n[zed]\nversions = "2"\n'
    project.write({"zed.toml": pack + '[mentions]\nnames = ["Zed"]\n', "cudnncompat.toml": config})
    assert [f["line"] for f in found(project, "README.md", "Zed 2.0\nZed 1.2\nZed 1.9\n")] == [2]


@pytest.mark.parametrize(
    ("text", "count"),
    [("SM10x", 0), ("sm_10x", 0), ("SM >= 11", 0), ("CC 12", 0), ("sm_10", 1), ("SM 1.0", 1)],
)
def test_two_digits_are_a_major_architecture_outside_a_flag(project, text, count):
    assert len(found(project, "README.md", f"It runs on {text} too.")) == count


def test_a_page_of_many_mentions_gets_one_finding(project):
    (finding,) = found(project, "README.md", "".join(f"- CUDA 11.{n}\n" for n in range(5)))
    assert [place["line"] for place in finding["related"]] == [2, 3, 4, 5]
