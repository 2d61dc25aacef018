"""Generates the projects of some seeds, fixes them, and has the judges compare the results."""

import difflib
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

import cudnncompat

from . import command_judge, cpp_judge, drafts, includers, mishaps, published, python_judge
from .cpp_layout import Layout
from .model import Fault, Machine, Scenario, Variant
from .python_code import Writer

_SCENARIOS = {"includers": includers, "published": published, "drafts": drafts, "mishaps": mishaps}
KINDS = ("code", *_SCENARIOS)


def generate(seed, kind=None):
    """The project of a seed. Without a `kind`, half of all seeds are "code"."""
    kind = kind or (KINDS[1 + seed % 4] if seed & 4 else "code")
    if kind in _SCENARIOS:
        return _SCENARIOS[kind].project(Random(seed), seed)
    return (Layout if seed % 4 else Writer)(Random(seed)).project(seed)


def _fix(project, folder, unsafe):
    """The project's files after a fix in a folder, and the errors of the run."""
    if not folder.exists():
        command_judge.write(folder, project.files)
    try:
        options = cudnncompat.Options(select=["dead", "version-floor-stale"], jobs=1)
        errors = cudnncompat.fix(folder, options, unsafe=unsafe).errors
    except Exception as error:
        errors = [error]
    return {name: (folder / name).read_bytes().decode() for name in project.files}, errors


def trial(seeds, kind=None):
    """The first fault of each project that has one, and how many projects reached each stage."""
    faults, judged, variants = [], [], {cpp_judge: [], python_judge: []}
    with tempfile.TemporaryDirectory() as scratch:
        for project in (generate(seed, kind) for seed in seeds):
            if isinstance(project, Scenario):
                reached, fault = command_judge.judge(Path(scratch), project)
                judged += reached
                faults += filter(None, [fault])
                continue
            judge = python_judge if isinstance(project.builds[0], Machine) else cpp_judge
            variants[judge].append(Variant(project, "before", project.files))
            for stage in ("fix", "unsafe"):
                folder = Path(scratch, f"{project.seed}-{stage}")
                files, errors = _fix(project, folder, stage == "unsafe")
                variant, text = Variant(project, stage, files), "".join(files.values())
                faults += [Fault(variant, f"the run failed: {error!r}") for error in errors]
                faults += [Fault(variant, f"lost {e}") for e in project.guards if e not in text]
                if files != variants[judge][-1].files:
                    variants[judge].append(variant)
            in_turn, _ = _fix(project, Path(scratch, f"{project.seed}-fix"), True)
            if in_turn != files:
                variant = Variant(project, "unsafe", in_turn)
                faults.append(Fault(variant, "`fix` and then `fix --unsafe` ends otherwise"))
        for judge, chosen in variants.items():
            faults += judge.faults(Path(scratch), chosen) if chosen else ()
    first = {fault.variant.project.seed: fault for fault in reversed(faults)}
    stages = Counter(variant.stage for chosen in (judged, *variants.values()) for variant in chosen)
    return [first[seed] for seed in sorted(first)], stages


def describe(fault, context=3):
    project, stage, files = fault.variant
    lines = [f"seed {project.seed}, {stage}: {fault.what}\n"]
    for name, text in project.files.items():
        old, new = text.splitlines(True), files[name].splitlines(True)
        lines += difflib.unified_diff(old, new, name, name, n=context)
    return "".join(lines)
