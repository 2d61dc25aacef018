"""Reads makefiles: their variables, conditionals and the rules that compile a source."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, groupby
from typing import NamedTuple

from cudnncompat.build.conditions import (
    ALWAYS,
    ANYTHING,
    NEVER,
    Condition,
    and_,
    is_known,
    not_,
    or_,
)
from cudnncompat.build.defaults import defaults, is_like
from cudnncompat.build.globs import matching
from cudnncompat.build.make.variables import Text, Variables, stem_of, top_level
from cudnncompat.build.records import Directory, Records, Target, Use
from cudnncompat.build.values import Item, Origin, located, under, unknown
from cudnncompat.project.paths import is_make, is_unit, parent
from cudnncompat.project.project import Project

_LINE = re.compile(r"(?:\\\r?\n|[^\n])+")
_ASSIGNMENT = re.compile(r"\s*(?:(?:export|override)\s+)*([\w.-]+)\s*(::?|[+?!]?)=")
_CONDITIONALS = ("ifeq", "ifneq", "ifdef", "ifndef")
_TAKES_A_VALUE = ("-arch", "-code", "-std", "--std", "--gpu-architecture", "--gpu-code")


class _Rule(NamedTuple):
    targets: list[Item]
    inputs: list[Item]
    recipe: list[Text]


def read(project: Project, paths: Sequence[str] = ()) -> Records:
    """Start at each makefile that no other includes, or only at some."""
    records = Records()
    for path in sorted(
        paths or filter(is_make, project.build_files), key=lambda p: "akefile" not in p[-8:]
    ):
        if path not in records.files:
            try:
                _Makefile(project, records, path).read()
            except RecursionError:
                records.given_up[Origin(path, 0, 0)] = "it takes too long to follow"
    return records


class _Makefile:
    def __init__(self, project: Project, records: Records, path: str) -> None:
        self._project = project
        self._records = records
        self._path = path
        self._directory = Directory(parent(path))
        self._variables = Variables(project, records, parent(path), self._statement)
        self._rules: list[_Rule] = []
        self._included: set[str] = set()

    def read(self) -> None:
        self._records.directories.append(self._directory)
        self._file(self._path, ALWAYS)
        for rule in self._rules:
            for line in rule.recipe:
                self._command(rule, line)
        # What nothing here reads may be for a makefile out of sight.
        for name, words in self._variables.unread().items():
            self._note(words, name)

    def _file(self, path: str, reach: Condition) -> None:
        self._records.files[path].append(reach)
        self._included.add(path)
        # For each open conditional: where this branch is read, and where a later one may be.
        branches = [(reach, NEVER)]
        for found in _LINE.finditer(self._project.data(path).decode("latin-1")):
            code = found[0].replace("\\\r\n", "   ").replace("\\\n", "  ").partition("#")[0]
            line = Text(code, path, found.start(), branches[-1][0])
            words = code.replace("(", " (").split() or [""]
            if words[0] == "define":
                # Its lines may be read later, through `eval`.
                branches.append((and_(line.condition, unknown()), NEVER))
            elif words[0] in (*_CONDITIONALS, "else", "endif", "endef"):
                is_open = words[0] not in _CONDITIONALS and branches[1:]
                outer = branches.pop()[1] if is_open else line.condition
                keyword = next((word for word in words[:2] if word in _CONDITIONALS), "")
                test = line.after(code.find(keyword) + len(keyword))
                holds = self._variables.holds(keyword, test) if keyword else ALWAYS
                if not words[0].startswith("end"):
                    branches.append((and_(outer, holds), and_(outer, not_(holds))))
            elif code.startswith("\t") and self._rules and not _ASSIGNMENT.match(code):
                self._rules[-1].recipe.append(line)
            elif words[0] in ("include", "-include", "sinclude"):
                self._include(line.after(code.find("include") + len("include")))
            else:
                self._statement(line)

    def _include(self, names: Text) -> None:
        for text, where, _ in self._variables.expand(names):
            path = located(self._directory.folder, text)
            if path not in self._included and path in self._project.listing.others:
                self._file(path, where)

    def _statement(self, line: Text) -> None:
        if assigned := _ASSIGNMENT.match(line.text):
            self._variables.assign(assigned[1], assigned[2], line.after(assigned.end()))
        elif len(parts := [self._variables.expand(part) for part in top_level(line, ":")]) > 1:
            # In `a.o b.o: %.o: %.cc`, the first part only says which objects are wanted.
            self._rules += [_Rule([], parts[0], [])] * (len(parts) > 2)
            self._rules.append(_Rule(parts[-2], parts[-1], []))

    def _command(self, rule: _Rule, line: Text) -> None:
        with self._variables.bound({"<": rule.inputs[:1], "^": rule.inputs, "@": [Item("out")]}):
            words = self._variables.expand(line)
        bare = (Item(text.rstrip(";"), where, origins) for text, where, origins in words)
        words = list(dropwhile(lambda item: not item.text.strip("@-"), bare))
        program = [item.text for item in words[:1]] + line.text.split()[:1]
        for _, command in groupby(words, lambda item: item.text == "&&"):
            self._note_installed(rule, list(command))
        if not words or program[0].lstrip("@-") in ("echo", "printf", "rm", "cp", "sed"):
            return
        self._note(words, " ".join(program))
        if sources := [item for item in words if is_unit(item.text)]:
            target = Target(f"{line.path}:{line.start}", Directory(self._directory.folder))
            target.flags = [item for item in _joined(words[1:]) if not is_unit(item.text)]
            self._records.targets[target.name] = target
            found = (path for source in sources for path in self._sources(rule, source))
            self._records.uses += (Use(path, target, self._directory) for path in found)

    def _note_installed(self, rule: _Rule, words: list[Item]) -> None:
        """Record what a command of a rule such as `install` names: files, patterns and folders."""
        texts = [item.text.strip("\"'@-") for item in words]
        is_install = any(is_like(item.text, "make", "installing") for item in rule.targets)
        if not is_install and not is_like(" ".join(texts), "make", "installs"):
            return
        top, is_deep = self._directory.folder, is_like(" ".join(texts), "make", "copies-folders")
        for text in (text.replace("%", "*") for text in texts[1:] if text and text[0] not in "$/"):
            self._records.shipped.add(located(top, text))
            self._records.shipped.update([located(top, text) + "/*"] * is_deep)
        self._records.shipped.update(text for text in texts[1:] if text.startswith(top))

    def _sources(self, rule: _Rule, source: Item) -> Iterator[Item]:
        """A pattern such as `%.cu` stands for the objects that are wanted, and perhaps others."""
        top = self._directory.folder
        if "%" not in source.text:
            yield source._replace(text=located(top, source.text.replace("*", ANYTHING)))
            return
        searched = (part for item in self._variables.get("VPATH") for part in item.text.split(":"))
        folders = [top, *(located(top, part) for part in searched)]
        wanted: dict[str, Condition] = {}
        for text, where, _ in (item for other in self._rules for item in other.inputs):
            for stem in filter(None, (stem_of(target.text, text) for target in rule.targets)):
                for path in (located(folder, source.text.replace("%", stem)) for folder in folders):
                    wanted[path] = or_(wanted.get(path, NEVER), where)
        pattern = located(top, source.text.replace("%", "*"))
        pattern = pattern if is_known(pattern) else f"{top}/*{pattern.rpartition('*')[2]}"
        others = dict.fromkeys(matching(self._project.files, pattern, True), unknown())
        yield from under(source.condition, (Item(*pair) for pair in (others | wanted).items()))

    def _note(self, words: list[Item], owner: str) -> None:
        """Keep options and architectures under the names that CMake has for them."""
        variables, words = self._directory.variables, _joined(words)
        if is_like(owner, "make", "architectures") and not any("=" in item.text for item in words):
            variables.setdefault(defaults()["architectures"]["list"], []).extend(words)
        elif is_like(owner, "make", "compiler"):
            variables.setdefault("NVCC_FLAGS", []).extend(words)
        else:
            self._directory.options += words


def _joined(words: list[Item]) -> list[Item]:
    """`-arch sm_70` becomes `-arch=sm_70`."""
    before = ["", *(item.text for item in words)]
    return [
        item._replace(text=f"{flag}={item.text}") if flag in _TAKES_A_VALUE else item
        for flag, item in zip(before, words, strict=False)
        if item.text not in _TAKES_A_VALUE
    ]
