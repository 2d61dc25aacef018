"""A slice of the generated projects. `python -m tests.support.generator` runs any number."""

import shutil

import pytest

from tests.support.generator import command_judge, cpp_judge, python_judge
from tests.support.generator.model import Variant
from tests.support.generator.trial import KINDS, describe, generate, trial

pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="needs gcc and g++")


def test_fixes_change_no_behaviour():
    faults, stages = trial(range(60), "code")
    assert not faults, "\n".join(map(describe, faults))
    assert min(stages["fix"], stages["unsafe"]) >= 15


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs cmake")
@pytest.mark.parametrize("kind", KINDS[1:])
def test_fixes_change_nothing_for_other_users(kind):
    faults, stages = trial(range(20), kind)
    assert not faults, "\n".join(map(describe, faults))
    assert stages["fix"] + stages["unsafe"]


def test_the_commands_notice_a_wrong_edit(tmp_path):
    scenario = generate(0, "mishaps")
    edited = {name: text.replace("#define", "//") for name, text in scenario.files.items()}
    before, after = (
        command_judge.printed(tmp_path, Variant(scenario, stage, files))
        for stage, files in (("before", scenario.files), ("fix", edited))
    )
    assert all(old != new for old, new in zip(before, after, strict=True))


@pytest.mark.parametrize(
    ("judge", "seed", "stage", "old", "new", "complaint"),
    [
        (cpp_judge, 1, "fix", "return 0;", "return 0 + 0;", "other tokens"),
        (cpp_judge, 1, "unsafe", "return 0;", "return 9;", "other output"),
        (cpp_judge, 1, "unsafe", "return 0;", "int unused; return 0;", "does not build"),
        (python_judge, 0, "unsafe", "return ops", "note(0); return ops", "other effects"),
    ],
)
def test_the_judges_notice_a_wrong_edit(tmp_path, judge, seed, stage, old, new, complaint):
    project = generate(seed)
    edited = {name: text.replace(old, new) for name, text in project.files.items()}
    variants = [Variant(project, "before", project.files), Variant(project, stage, edited)]
    assert complaint in next(judge.faults(tmp_path, variants)).what
