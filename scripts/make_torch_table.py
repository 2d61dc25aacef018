"""Writes PyTorch's API table from the headers of each minor release.

    python scripts/make_torch_table.py

PyTorch declares much under `#if` and through macros, so the headers are scanned as text and not
compiled. A name gets a row if some release plainly declares it, and counts as missing only from a
release that has no such word in that namespace, nor in any macro. With --check nothing is written,
and the status is 1 if the table differs from the headers.
"""

import argparse
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from cudnncompat.commands.api_table.headers import Declaration, Release
from cudnncompat.commands.api_table.history import History
from cudnncompat.compilers.toolchains.assembly import headers
from cudnncompat.cpp.braces import TopLevel
from cudnncompat.cpp.syntax import flatten
from cudnncompat.cpp.top_level import names_in
from cudnncompat.packs.loader import builtin
from cudnncompat.packs.table import data_path
from cudnncompat.packs.version_set import Version, spell
from cudnncompat.preprocessor.tree import Tree
from cudnncompat.project.macro_index import MacroIndex
from cudnncompat.text import words_in

OLDEST = 1, 4, 0
# The headers that an extension may include. Each gets a row, and its declarations count.
PUBLIC = re.compile(
    r"(ATen(/core|/cuda|/cuda/detail|/cudnn|/native/cuda)?|c10(/core|/cuda|/macros|/util)|THC?|torch"
    r"|torch/csrc/stable|torch/headeronly(/\w+)?)/[\w+]+\.(h|cuh|hpp)"
)
OPERATORS = re.compile(
    r"ATen/ops/(?!\w+_(ops|native|dispatch|meta)\.h)\w+\.h|.*/variable_factories\.h"
)
# These repeat each operator for one device, and are for PyTorch itself.
PER_DEVICE = "ATen/CUDAFunctions"
# A name may move into one of these, and so they are searched for its word.
OTHERS = re.compile(
    r"(?!ATen/(ops|cpu|native|\w*hip)/|torch/csrc/(jit|lazy|distributed|inductor)/)(ATen|c10|THC?|torch)/.*\.(h|cuh|hpp)"
)
# The table writes all three as `at`, since `torch` sees what `at` has, and that what `c10` has.
SAME = "at", "c10", "torch"
CLASSES = {"Tensor": "at::Tensor", "TensorBase": "at::Tensor", "Context": "at::Context"}
NAMES = re.compile(
    r"""(?x) at:: (cuda::(blas::|CUDACachingAllocator::)?|Tensor::|Context::)?
        (?!operator|\w+_(backward|forward|out|outf|symint|copy|kernel|impl)(_|$)) [A-Za-z]\w+
    | (AT|C10|TORCH)_(?!\w*(VERSION|PRIVATE|INTERNAL_[^A]|IMPL|ENABLED))\w+
    | THC?(?!\w*(Tensor|Storage|Vector|File|Lapack|Allocator)_)(uda|ublas|usparse)?[A-Z][a-z]\w*"""
)
TYPE = re.compile(
    rb"\b(?:class|struct|enum class|enum)\s+(?:[A-Z_\d]+\s+)*(\w+)\s*(?:final\s*)?(?::(?!:)|\{)"
    rb"|\busing\s+(?:[\w:]+::)?(\w+)\s*[=;]|\btypedef\s[^;(]*?(\w+);|\bconstexpr\s[^;(=]*?(\w+)\s*="
)
OPENS = re.compile(rb"using namespace (?:[\w:]*::)?(\w+);")
DEPRECATED = re.compile(rb"C10_DEPRECATED|\[\[deprecated")
# Forms that only some uses need, or that the scan cannot see. Each has a header and a text in it.
FORMS = {
    Declaration("at::Tensor::type", "method", traits="in AT_DISPATCH_*"): (
        "ATen/Dispatch.h",
        rb"scalar_type\(const at::DeprecatedTypeProperties",
    ),
    Declaration("at::Tensor::data", "method", traits="template"): (
        "ATen/core/TensorBody.h",
        rb"T \* data\(\) const",
    ),
    **{
        Declaration(f"{debug}CHECK_{test}", "macro", traits="shared"): (
            "c10/util/logging_is_not_google_glog.h",
            f"define {debug}CHECK_{test}\\(".encode(),
        )
        for debug in ("", "D")
        for test in ("EQ", "NE", "LE", "LT", "GE", "GT")
    },
    # A macro makes these names for each type.
    **{
        Declaration(f"TH{type_}Blas_{name}", "name"): (
            "TH/generic/THBlas.h",
            f"THBlas_\\({name}\\)".encode(),
        )
        for type_ in ("Float", "Double")
        for name in ("axpy", "copy", "dot", "gemm", "gemv", "ger", "scal", "swap")
    },
    Declaration("type_caster", "specialization", signature="at::ScalarType"): (
        "torch/csrc/utils/pybind.h",
        rb"type_caster<at::ScalarType>",
    ),
}


class Scan(NamedTuple):
    """What some headers hold. `declared` tells for each name whether it is always deprecated.

    `words` has those of each scope, such as `at::cuda::`, and under `#` those in macros. Under
    `using at::cuda::` are the namespaces whose names that scope takes in.
    """

    declared: dict[Declaration, bool]
    words: dict[str, set[str]]

    def declare(self, name: str, kind: str, is_deprecated: bool = False) -> None:
        key = Declaration(name, kind)
        self.declared[key] = self.declared.get(key, True) and is_deprecated

    def mentions(self, name: str) -> bool:
        scope, colons, word = name.rpartition("::")
        opened = tuple(f"::{other}::" for other in self.words[f"using {scope}{colons}"])
        others = [other for other in self.words if other.endswith(opened)] if opened else []
        return any(word in self.words[each] for each in (scope + colons, "#", *others))


@cache
def scan_file(data: bytes) -> Scan:
    scan, tree = Scan({}, defaultdict(set)), Tree(data)
    for name, changes in tree.changes.items():
        for define in (change for change in changes if change.name == "define"):
            scan.words[""].add(name)
            body = tree.without_text[define.body : define.body_end]
            # A list of the operators' names declares none of them.
            scan.words["#"] |= set() if b"_(aten," in body else words_in(body) - {name}
            if len(body.split()) > 2:
                scan.declare(name, "macro")
    scan_scope(scan, flatten(tree), "")
    return scan


def scan_scope(scan: Scan, code: bytes, owner: str) -> None:
    """Add what a file declares, or else the body of the class `owner`."""
    top = TopLevel(code, MacroIndex({}))
    if not top.is_sound:
        scan.words["#"] |= words_in(code)
    for statement in top.statements:
        path = [SAME[0] if part in SAME else part for part in statement.namespace]
        scope, text = owner or "".join(f"{part}::" for part in path), top.outside(statement)
        scan.words[scope] |= words_in(text)
        scan.words[f"using {scope}"] |= {name.decode() for name in OPENS.findall(text)}
        for depth, part in enumerate(path):
            scan.words["".join(f"{outer}::" for outer in path[:depth])].add(part)
        is_deprecated = bool(DEPRECATED.search(text))
        types = [b"".join(groups).decode() for groups in TYPE.findall(text.split(b"template")[-1])]
        functions = [] if types or b"=" in text.partition(b"(")[0] else names_in(text)[0]
        for name in (name.decode() for name in functions if not name.isupper()):
            scan.declare(scope + name, "method" if owner else "name", is_deprecated)
        for name in () if owner else types[-1:]:
            scan.declare(scope + name, "name", is_deprecated)
            if name in CLASSES and scope == "at::":
                scan_scope(scan, code[statement.opening : statement.closing], f"{CLASSES[name]}::")


def files_in(folders: list[Path]) -> Iterator[tuple[str, Path]]:
    for folder in folders:
        yield from ((path.relative_to(folder).as_posix(), path) for path in folder.rglob("*.*h*"))


def scan_release(folders: list[Path]) -> tuple[Scan, set[Declaration]]:
    """Return what a release's headers hold, and the rows that need no guess."""
    whole, files = Scan({}, defaultdict(set)), dict(files_in(folders))
    for name, path in files.items():
        is_public = not name.startswith(PER_DEVICE) and (
            PUBLIC.fullmatch(name) or OPERATORS.fullmatch(name)
        )
        if is_public or OTHERS.fullmatch(name):
            scan = scan_file(path.read_bytes())
            for scope, words in scan.words.items():
                whole.words[scope] |= words
            for declared, is_deprecated in scan.declared.items() if is_public else ():
                if NAMES.fullmatch(declared.name):
                    whole.declare(declared.name, declared.kind, is_deprecated)
    exact = {Declaration(name, "header") for name in files if PUBLIC.fullmatch(name)}
    for form, (name, text) in FORMS.items():
        if name in files and re.search(text, files[name].read_bytes()):
            exact.add(form)
    return whole, exact


def table(scans: dict[Version, tuple[Scan, set[Declaration]]]) -> str:
    known = {each.name: each for scan, _ in scans.values() for each in scan.declared}
    history = History(None, complete=False, by_hand=())
    for version, (scan, exact) in scans.items():
        present = {each for each in known.values() if scan.mentions(each.name)} | exact
        deprecated = {
            each for each in present if scan.declared.get(each) or each.traits == "template"
        }
        history.add(version, Release(frozenset(present), frozenset(deprecated), {}))
    # A macro that never changed has a row too, so that `#ifndef TORCH_CHECK` is seen as a guard.
    steady = (
        f"{name}\tmacro\t..\n"
        for name in sorted(known)
        if known[name].kind == "macro" and all(scan.mentions(name) for scan, _ in scans.values())
    )
    return history.text(braces=False) + "".join(steady)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--check", action="store_true", help="only compare with the table")
    is_check, path = parser.parse_args().check, Path(data_path("api/tables/torch.tsv"))
    releases = (release for release in builtin("torch").releases if release >= OLDEST)
    text = table({each: scan_release(headers("torch", spell(each, 2))) for each in releases})
    if is_check:
        return int(text.encode() != path.read_bytes())
    path.write_bytes(text.encode())
    return 0


if __name__ == "__main__":
    sys.exit(main())
