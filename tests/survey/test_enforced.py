"""The guard that frees the fallbacks at exactly the floor."""

import pytest

from cudnncompat.engine.targets import Targets
from cudnncompat.project.options import Options
from cudnncompat.survey.enforced import missing_guards

FALLBACK = """\
#include <{header}>
void Glow() {{
#if {test}
  Pack();
#else
  throw "too old for nibbles";
#endif
}}
"""


def guards(project):
    context = Targets([project.root], Options()).batches[0].context
    return list(missing_guards(context.project, context.settings))


@pytest.mark.parametrize(
    ("library", "floor", "header", "test"),
    [
        ("cuda", "12.8", "cuda.h", "CUDA_VERSION >= 12080"),
        ("cudnn", "9.12", "cudnn.h", "CUDNN_VERSION >= 91200"),
        ("nccl", "2.18", "nccl.h", "NCCL_VERSION_CODE >= 21800"),
    ],
)
def test_the_guard_that_is_offered_frees_the_fallback(project, library, floor, header, test):
    source = FALLBACK.format(header=header, test=test)
    project.write({"cudnncompat.toml": f'[{library}]\nversions = "{floor}"\n', "a.cc": source})
    [guard] = guards(project)
    assert list(map(str, guard.fallbacks)) == ["a.cc:5"]
    project.write({"floor.cc": guard.code + "\n"})
    assert not guards(project)
    assert project.run("fix").exit_code == 0
    assert "nibbles" not in project.read("a.cc")
    assert project.read("floor.cc") == guard.code + "\n"
