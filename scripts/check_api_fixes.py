"""Holds every API fix against real compilers.

    python scripts/check_api_fixes.py 12.0=OLD/bin/nvcc "13.0=nvcc -IMORE"

Each argument is a release and a command that compiles with its headers. A use is generated for
each fix. The releases that the table says lack the old form must refuse it, and after
`fix --unsafe` all must accept the file. The status is 1 if one does not.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cudnncompat
from cudnncompat.analysis.api.calls import by_count
from cudnncompat.packs.api.fixes import Rewrite
from cudnncompat.packs.api.index import Api, apis_of
from cudnncompat.packs.api.table import Form
from cudnncompat.packs.loader import builtin

HEADERS = {
    "CUDA runtime": "cuda_runtime.h",
    "CUDA driver": "cudaTypedefs.h",
    "CUB": "cub/cub.cuh",
    "Thrust": "thrust/functional.h",
    "TensorRT": "NvInfer.h",
}
# Where the table has no parameters to make a use from.
BY_HAND = {
    "cub::Max": "n = thrust::reduce(thrust::seq, &n, &n + 1, 0, cub::Max());",
    "cub::Min": "n = thrust::reduce(thrust::seq, &n, &n + 1, 0, cub::Min());",
    "thrust::unary_function": "struct A : thrust::unary_function<int, int> {"
    " int operator()(int) { return 0; } };",
    "thrust::binary_function": "struct B : public thrust::binary_function<int, int, int> {"
    " int operator()(int, int) { return 0; } };",
    # TensorRT's library is not at hand to run, so only the types of these two are checked.
    "nvinfer1::IBuilderConfig::getMaxWorkspaceSize": "nvinfer1::IBuilderConfig* config = nullptr;"
    " auto limit = config->getMaxWorkspaceSize(); size_t* same_type = &limit;",
    "nvinfer1::IBuilderConfig::setMaxWorkspaceSize": "nvinfer1::IBuilderConfig* config = nullptr;"
    " return config->setMaxWorkspaceSize(size);",
}
REDUCE = "#include <thrust/execution_policy.h>\n#include <thrust/reduce.h>\n"


class Use(NamedTuple):
    """One line of source, and the forms of the name that accept it."""

    name: str
    line: str
    forms: list[Form]
    suffix: str


def rewrites(api: Api) -> Iterator[Rewrite]:
    fixes = api.fixes
    for name in api.table.kinds:
        aliases = {form.alias for form in api.table.forms(name)}
        if name in fixes.rewrites:
            yield from fixes.rewrites[name]
        elif name not in fixes.advice and len(aliases) == 1 and all(aliases):
            yield Rewrite(name, *aliases)
    if unknown := fixes.rewrites.keys() - api.table.kinds.keys():
        sys.exit(f"fixes for names that are not in the table: {', '.join(sorted(unknown))}")


def call_arguments(rewrite: Rewrite, form: Form) -> str:
    required = [name for name in form.parameters or () if not name.endswith("=")]
    count = len(required) if rewrite.arity is None else rewrite.arity
    values = []
    for name in (*(form.parameters or ()), *["int"] * count)[:count]:
        is_c = rewrite.language == "c"
        if "*" in name:
            is_size = name.startswith("unsigned long*")
            values.append("&size" if is_size else "NULL" if is_c else "nullptr")
        else:
            values.append(
                ("0" if is_c else "{}") if name.startswith(("enum", "struct", "?")) else "n"
            )
    for number, test in rewrite.when:
        values[number - 1] = "0" if test.fullmatch("0") else test.pattern
    return ", ".join(values)


def generated(api: Api, rewrite: Rewrite, number: int) -> Use:
    name, forms = rewrite.name, list(api.table.forms(rewrite.name))
    is_overload = rewrite.helper and rewrite.new == name and forms[1:]
    if is_overload or (rewrite.bracket == "(" and rewrite.arity is not None):
        is_c = rewrite.language == "c"
        counted = forms if rewrite.arity is None else by_count(forms, rewrite.arity, is_c)
        # The old form is the last that a release removed.
        gone = [form for form in counted if api.table.samples[-1] not in form.releases] or counted
        newest = max(max(form.releases) for form in gone)
        forms = [f for f in gone if f.traits != "c++" and newest in f.releases]
    form, (owner, _, word) = forms[0], name.rpartition("::")
    if form.kind == "header":
        return Use(name, f"#include <{name}>", forms, ".cu")
    if name in BY_HAND:
        body = BY_HAND[name]
    elif form.kind == "field":
        body = f"\n{owner} card;\n{rewrite.after}(&card, n);\nn = card.{word};"
    elif rewrite.bracket == "<":
        body = f"{name}<{', '.join(['int'] * (rewrite.arity or 0))}> it(n); n = it[0];"
    elif form.kind == "method":
        body = f"{owner}* object = nullptr; object->{word}({call_arguments(rewrite, form)});"
    elif rewrite.bracket or form.kind == "function":
        body = f"{name}({call_arguments(rewrite, form)});"
    elif form.kind == "name":
        body = f"n = {name}()(n, 2);"
    else:
        body = f"n = {name};" if form.kind == "enumerator" else f"{name} value;"
    on_device = form.traits == "device" or api.title == "CUB"
    line = f"{'__global__ ' * on_device}void use{number}(int n, size_t size) {{ {body} }}"
    first = min(min(form.releases) for form in forms)
    if api.pack.name == "cuda" and first > (12, 0, 0) and not api.table.macro_values:
        line = f"#if {api.macro} >= {api.pack.macros[api.macro].value(first)}\n{line}\n#endif"
    return Use(name, line, forms, ".c" if rewrite.language == "c" else ".cu")


def source_of(api: Api, uses: list[Use]) -> str:
    header = HEADERS.get(api.title, api.headers[0])
    head = (
        "" if uses[0].line.startswith("#include") else f"#include <stddef.h>\n#include <{header}>\n"
    )
    return head + REDUCE * (api.title == "CUB") + "".join(f"{use.line}\n" for use in uses)


def errors(command: list[str], path: Path) -> str:
    flags = ["-w", "-c", "-o", os.devnull, str(path)]
    if path.suffix == ".cu":
        flags += ["-std=c++17", "-arch=sm_75", "-Xcudafe", "--error_limit=9999"]
    done = subprocess.run([*command, *flags], capture_output=True, text=True)
    return done.stdout + done.stderr if done.returncode else ""


def accepted_wrongly(
    api: Api, uses: list[Use], release: str, command: list[str], path: Path
) -> Iterator[str]:
    """The uses that the table says a release lacks, and that its compiler takes."""
    minor = tuple(map(int, release.split(".")[:2]))

    def has(form: Form) -> bool:
        is_for_sm_75 = form.architectures[0] <= (7, 5, 0) < form.architectures[1]
        return is_for_sm_75 and any(sample[:2] == minor for sample in form.releases)

    born = [use for use in uses if any(min(form.releases)[:2] <= minor for form in use.forms)]
    lacking = [use for use in born if not any(map(has, use.forms))]
    for batch in batches(lacking, alone=True):
        path = path.with_suffix(batch[0].suffix)
        path.write_text(text := source_of(api, batch))
        output = errors(command, path)
        lines = {
            int(n)
            for n in re.findall(rf"{path.name}[(:](\d+)[\d:)]* .*(?:error|in expansion)", output)
        }
        for use in batch:
            last = text[: text.index(use.line) + use.line.rindex(" ")].count("\n") + 1
            if not (output if len(batch) == 1 else last in lines):
                yield use.line


def batches(uses: list[Use], alone: bool) -> list[list[Use]]:
    groups: dict[str, list[Use]] = {}
    for use in uses:
        # nvcc stops after the host's pass if that fails.
        key = f"{'__global__' in use.line}{use.suffix}"
        # A missing header stops it at once.
        key = use.name if use.forms[0].kind == "header" else key
        groups.setdefault(key if alone else use.suffix, []).append(use)
    return list(groups.values())


def check(api: Api, compilers: dict[str, list[str]], folder: Path) -> int:
    uses = [generated(api, rewrite, number) for number, rewrite in enumerate(rewrites(api))]
    faults = [
        f"{release} accepts: {line}"
        for release, command in compilers.items()
        for line in accepted_wrongly(api, uses, release, command, folder / "old")
    ]
    # A use that stays behind would hold back the fixes that a project takes as a whole.
    for old in folder.iterdir():
        old.unlink()
    policy = {api.pack.name: min(compilers, key=lambda text: [*map(int, text.split("."))])}
    options = cudnncompat.Options(support={**policy, "sm": "75"}, select=["api"])
    for batch in batches(uses, alone=False):
        path = folder / f"fixed{batch[0].suffix}"
        path.write_text(source_of(api, batch))
        left = cudnncompat.fix([path], options, unsafe=True).findings
        faults += [f"not fixed: {finding.snippet}" for finding in left]
        for release, command in compilers.items():
            faults += [
                f"{release} refuses the fix:\n{text}" for text in [errors(command, path)] if text
            ]
    print(
        "".join(f"{fault}\n" for fault in faults)
        + f"{api.title}: {len(uses)} fixes, {len(faults)} faults",
        flush=True,
    )
    return len(faults)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("compilers", nargs="+", metavar="RELEASE=COMMAND")
    parser.add_argument("--pack", default="cuda")
    parser.add_argument("--only", action="append", help="the title of one API, such as CUB")
    arguments = parser.parse_args()
    pairs = (text.partition("=") for text in arguments.compilers)
    compilers = {release: shlex.split(command) for release, _, command in pairs}
    faults = 0
    for api in apis_of(builtin(arguments.pack)):
        if api.fixes.rewrites and api.title in (arguments.only or [api.title]):
            with tempfile.TemporaryDirectory() as folder:
                faults += check(api, compilers, Path(folder))
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
