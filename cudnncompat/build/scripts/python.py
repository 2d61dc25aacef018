"""Reads Python build scripts: `setup.py` with its extensions, and calls of PyTorch's `load`."""

import ast
import posixpath
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence

from cudnncompat.build.cmake.generator import LANGUAGE
from cudnncompat.build.conditions import ALWAYS, assuming, atom, given, is_known
from cudnncompat.build.defaults import defaults, is_like
from cudnncompat.build.globs import matching
from cudnncompat.build.options import quoted
from cudnncompat.build.records import Records
from cudnncompat.build.scripts import operations as ops
from cudnncompat.build.scripts.evaluator import Evaluator
from cudnncompat.build.values import Item, Origin, Value, initial, located, merged, scalar, under
from cudnncompat.project.paths import UNIT_EXTENSIONS, is_python
from cudnncompat.project.project import Project

_SOURCE = rb"\.(?:%s)[\"']" % b"|".join(re.escape(end[1:]).encode() for end in UNIT_EXTENSIONS)
# These give back what they were given, as far as a list of paths is concerned.
_SAME = ("str", "list", "sorted", "tuple", "set", "Path", "fspath", "relpath", "as_posix", "copy")
_ABSOLUTE = ("abspath", "realpath", "resolve", "absolute")
# For each keyword of a builder: the prefix of its items, and which compiler gets them.
_KEYWORDS = {
    "define_macros": ("-D", ""),
    "undef_macros": ("-U", ""),
    "include_dirs": ("-I", ""),
    "extra_include_paths": ("-I", ""),
    "extra_compile_args": ("", ""),
    "extra_cflags": ("", "cxx"),
    "extra_cuda_cflags": ("", "nvcc"),
}
_LINKING = ("libraries", "extra_link_args", "extra_ldflags")
_PASSED = ("sources", *_KEYWORDS, *_LINKING)


def read(project: Project, paths: Sequence[str] = ()) -> Records:
    """Read some scripts, or all that may compile a source."""
    records = Records()
    for path in paths or _scripts(project):
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(project.data(path))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            records.given_up[Origin(path, 0, 0)] = "it does not parse"
        else:
            _Script(project, records, path).read(tree)
    return records


def _scripts(project: Project) -> Iterator[str]:
    for path, kind in project.cached_all(_kind, list(filter(is_python, project.files))).items():
        name = path[len(project.root) :]
        if kind == "builds" or (kind and ("build" in name or "setup" in name)):
            yield path


def _kind(data: bytes) -> str:
    """Say whether a file names a source, and whether it also has a sign of a builder."""
    names_one = bool(re.search(_SOURCE, data))
    signs = defaults()["python"]["signs"] if names_one or b"setup(" in data else ()
    return "builds" if any(sign.encode() in data for sign in signs) else "names" * names_one


class _Script(Evaluator):
    def hand_over(self, owner: str, value: Value) -> None:
        """Keep options and architectures under the names that CMake has for them."""
        if owner.rpartition(" ")[2] in defaults()["python"]["shipping"]:
            # A package's patterns start in its own folder, which may be anywhere below the script.
            names = (item.text.removeprefix(self.directory.folder) for item in value.items)
            ends = (name.replace("**/", "").lstrip("./") for name in names if name)
            self.records.shipped.update(f"{self.directory.folder}*/{end}" for end in ends)
        if is_like(owner, "python", "idle"):
            return
        # A table that is looked up by anything but a compiler's name is a set of choices.
        items = [
            item
            for item in under(self.reach, value.items)
            if all(is_like(key, "python", "tables") for key in ops.keys_of(item))
        ]
        variables = self.directory.variables
        if is_like(owner, "architectures", "environment"):
            variables.setdefault(defaults()["architectures"]["list"], []).extend(items)
            return
        self.directory.options += items
        self._for_cuda(items, "nvcc" in owner.lower())

    def _for_cuda(self, items: list[Item], is_certain: bool) -> None:
        """Note the options that the CUDA compiler gets: by their key, or if `is_certain` all."""
        flags = self.directory.variables.setdefault("NVCC_FLAGS", [])
        for item in items:
            where = assuming(item.condition, given({LANGUAGE: "CUDA"}))
            flags += under(where, [item] * (is_certain or where is not item.condition))

    def call(self, name: str, values: list[Value], keywords: dict[str, Value]) -> Value | None:
        owner, _, last = name.rpartition(".")
        first = values[0] if values else ops.NONE
        if name.startswith("os.") and is_like(first.text or "", "architectures", "environment"):
            self.hand_over(first.text or "", ops.flat(values[1:]))
        builders = defaults()["python"]["builders"]
        if last in builders and (last != "load" or "cpp_extension" in owner):
            return self._extension(builders[last], values, keywords)
        if name in ("os.getenv", "os.environ.get") and first.text:
            variable = initial("ENV:" + first.text)
            is_set = atom("DEFINED", variable.items[0].text) if values[1:] else ALWAYS
            return merged(is_set, variable, values[-1])
        if name == "os.getcwd":
            return scalar(self.directory.folder)
        if name in ("os.path.join", ".joinpath") or (last == "Path" and values[1:]):
            return ops.applied(posixpath.join, *values)
        if name == ".startswith" and values[1:]:
            return ops.boolean(ops.matching_text(first, values[1], "^"))
        if name == "os.listdir":
            found = self._glob(ops.joined(first, scalar("/*")), False).items
            return Value(tuple(item._replace(text=posixpath.basename(item.text)) for item in found))
        if name in ("glob.glob", "glob.iglob"):
            return self._glob(first, False)
        # A method of something that is known, as opposed to a function of a module.
        if not owner and name != last and not all(is_known(item.text) for item in first.items):
            return None
        if name in (".glob", ".rglob"):
            return self._glob(ops.applied(posixpath.join, *values), name == ".rglob")
        if name == ".split" and first.text and len(values) == 1:
            return ops.flat(scalar(word, *first.items[0].origins) for word in first.text.split())
        if name == ".format" and first.text and first.text.count("{}") == len(values) - 1:
            start, *rest = map(scalar, first.text.split("{}"))
            return ops.joined(
                start, *(v for pair in zip(values[1:], rest, strict=True) for v in pair)
            )
        if last in _ABSOLUTE:
            return ops.applied(lambda path: located(self.directory.folder, path), first)
        if last in _SAME or name == ".relative_to":
            return first if values else Value(())
        return ops.on_text(last, *values) if owner == "os.path" else None

    def _glob(self, patterns: Value, recurse: bool) -> Value:
        found: list[Item] = []
        for item in patterns.items:
            folder = "" if item.text == located("", item.text) else self.directory.folder + "/"
            paths = matching(self.project.files, located(self.directory.folder, item.text), recurse)
            found += (item._replace(text=path.removeprefix(folder)) for path in paths)
        return Value(tuple(found))

    def _extension(
        self, libraries: Iterable[str], values: list[Value], keywords: dict[str, Value]
    ) -> Value:
        passed = {**dict(zip(("name", "sources"), values, strict=False)), **keywords}
        if spread := passed.get(""):
            passed = {key: ops.looked_up(spread, key) for key in _PASSED} | passed
        target = self.compile(
            passed.get("name", ops.NONE).text or "", passed.get("sources", ops.NONE)
        )
        linked = ops.flat(passed.get(key, ops.NONE) for key in _LINKING)
        target.links += (*map(Item, libraries), *under(self.reach, linked.items))
        for keyword, (prefix, key) in _KEYWORDS.items():
            value = ops.flat([passed.get(keyword, ops.NONE)])
            items = self.paths(value) if prefix == "-I" else value.items
            spelt = (item._replace(text=quoted(prefix + item.text)) for item in items)
            target.flags += under(ops.has_key(key) if key else ALWAYS, spelt)
        is_on_gpu = any(item.text.endswith(".cu") for item in passed.get("sources", ops.NONE).items)
        self._for_cuda(target.flags, is_on_gpu)
        return scalar(target.name)
