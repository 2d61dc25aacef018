"""Which sources are also built for a port such as HIP. In doubt, all of them are."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from cudnncompat.build.conditions import Condition, or_
from cudnncompat.build.options import values_of
from cudnncompat.build.signs import Sign, commands_with, signs
from cudnncompat.commands.init.entries import Entry, fact, pattern_for
from cudnncompat.errors import LimitError
from cudnncompat.packs.pack import Pack, Port, matches
from cudnncompat.project.paths import (
    extension,
    file_name,
    folders_between,
    inside,
    is_cmake,
    is_unit,
    parent,
)
from cudnncompat.survey.tree import Tree

# So many shared sources that know of the port are taken for a build that is out of sight.
_MANY = 3
_FIRST_ARGUMENT = re.compile(rb'=\s*"?\$\{?1\b')
_MANY_FILES = re.compile(rb"(?m)^[^#\n]*(?:\b(?:for|while|find|xargs)\b|\*\.|-inplace)")
_RUNS_SCRIPTS = (".sh", ".bat", ".py", ".yml", ".yaml")


def port_entries(tree: Tree, pack: Pack, port: Port) -> Iterator[Entry]:
    """That everything is ported is the cautious side, and so a fact. Anything less is proposed."""
    key, title = port.key, port.title
    found = list(signs(tree.project, pack.build_signs.port, tree.scripts))
    aware = [path for path in tree.files if _knows_of(tree, port, path)]
    # Any other script that names a translator may be a build that is out of sight.
    scripts = (path for path in tree.own(_scripts(tree)) if path not in tree.scripts)
    others = signs(tree.project, pack.build_signs.translators, scripts)
    other = next((sign for sign in others if not _is_run_by_hand(tree, sign.path)), None)
    doubt = f"{tree.shown(other.path)}:{other.line} names {other.word}" if other else ""
    if found:
        evidence = f"{tree.shown(found[0].path)}:{found[0].line} shows a {title} build"
        yield fact(key, True, f"{evidence}; list its files here, if it has only some")
        with suppress(LimitError):
            if spared := _never_ported(tree, pack, port, found, aware):
                patterns = tuple((text, "") for text in ("*.*", *(f"!{one}" for one in spared)))
                yield Entry(key, patterns, f"CMake builds the others only with {pack.title}", doubt)
                return
        if folders := _folder_patterns(tree, aware):
            yield Entry(key, folders, f"only these know of {title}", "others may be translated")
        return
    separate = [path for path in aware if _is_back_end(tree, port, path)]
    shared = [path for path in aware if path not in separate]
    includes = any(_includes_port(tree, port, path) for path in shared)
    evidence = f"no build file here shows a {title} build"
    if includes or len(shared) >= _MANY or (shared and not tree.scripts):
        yield fact(key, True, f"{tree.shown(shared[0])} is ready for a {title} build")
        evidence += ", and only these know of one"
        yield Entry(key, _folder_patterns(tree, aware), evidence, "one may be out of sight")
        return
    if listed := separate + tree.project.testing(tree.names(pack), shared):
        patterns = tuple((pattern_for(tree.shown(path)), "") for path in listed)
        yield Entry(key, patterns, f"{evidence}, and only these are written for one", doubt)
    else:
        yield Entry(key, False, evidence, doubt if tree.scripts else "there are none")


def _folder_patterns(tree: Tree, paths: list[str]) -> tuple[tuple[str, str], ...]:
    """Patterns for the outermost folders that hold some files, and for those at the top."""
    folders = {parent(path) for path in paths} - {tree.cwd}
    outermost = (f for f in folders if folders.isdisjoint(folders_between(f, tree.cwd)))
    patterns = [pattern_for(tree.shown(folder)) + "/**" for folder in outermost]
    patterns += (pattern_for(tree.shown(path)) for path in paths if parent(path) == tree.cwd)
    return tuple((pattern, "") for pattern in sorted(patterns))


def _scripts(tree: Tree) -> list[str]:
    """Every file that can run a program: build files, scripts and CI jobs."""
    paths = (*tree.project.files, *tree.project.listing.others)
    others = (p for p in paths if extension(p) in _RUNS_SCRIPTS or "Dockerfile" in file_name(p))
    return list(dict.fromkeys((*tree.scripts, *others)))


def _includes_port(tree: Tree, port: Port, path: str) -> bool:
    outline = tree.project.outlines.get(path, "")
    return any(f"<{folder}/" in outline or f'"{folder}/' in outline for folder in port.folders)


def _knows_of(tree: Tree, port: Port, path: str) -> bool:
    # Any flag that ends as one of the pack's does, such as USE_AMD_ROCM.
    endings = tuple("*_" + flag.rpartition("_")[2] for flag in port.flags if flag.startswith("*"))
    names = (*endings, *port.flags, *port.compiler_flags, *port.signs)
    is_own = extension(path) in port.extensions or _includes_port(tree, port, path)
    return is_own or any(matches(word, names) for word in set(tree.project.tested(path)))


def _is_back_end(tree: Tree, port: Port, path: str) -> bool:
    folders = tree.shown(path).lower().split("/")[:-1]
    return extension(path) in port.extensions or not set(folders).isdisjoint(port.folders)


def _never_ported(
    tree: Tree, pack: Pack, port: Port, found: list[Sign], aware: list[str]
) -> list[str]:
    """Patterns for the sources that CMake compiles only where it uses the library itself.

    There are none unless CMake alone makes the port, and names every file that it translates.
    """
    if any(not is_cmake(sign.path) and extension(sign.path) != ".sh" for sign in found):
        return []
    build, lowering, space = tree.build, tree.lowering, tree.model.space
    translated = _translated(tree, pack, found)
    ported = lowering.formula(tree.enabling(port.title))
    only_ported = space.without(
        ported, lowering.formula(tree.enabling(pack.title, pack.cmake.packages))
    )
    if translated is None or not only_ported or not build.records.is_complete:
        return []

    def is_native(conditions: Iterable[Condition]) -> bool:
        where = lowering.formula(or_(*conditions))
        return bool(where) and not space.and_(where, only_ported)

    lists = (path for path in tree.cmake_files if file_name(path).lower() == "cmakelists.txt")
    native = {parent(path) for path in lists if is_native(build.records.files.get(path, ()))}

    def is_spared(path: str) -> bool:
        found = build.compilations(path, guesses=False)
        if path in translated or any(one.language == port.title for one in found):
            return False
        in_native = not native.isdisjoint(folders_between(path, tree.cwd))
        return is_native(one.condition for one in found) if found else in_native

    units = list(filter(is_unit, tree.files))
    spared = {path for path in units if path not in aware and is_spared(path)}
    # A folder goes whole if all its sources do, and none of its headers knows of the port.
    kept = {*aware, *translated, *(path for path in units if path not in spared)}
    mixed = {folder for path in kept for folder in folders_between(path, tree.cwd)}
    testing = tree.project.testing(tree.model.versioned, tree.files)
    patterns = []
    for path in testing:
        whole = [folder for folder in folders_between(path, tree.cwd) if folder not in mixed]
        if whole and any(unit.startswith(inside(whole[-1])) for unit in spared):
            patterns.append(pattern_for(tree.shown(whole[-1])) + "/**")
        elif path in spared:
            patterns.append(pattern_for(tree.shown(path)))
    return sorted(set(patterns))


def _translated(tree: Tree, pack: Pack, found: list[Sign]) -> set[str] | None:
    """The sources that a translator is given; None unless each use of one names its files."""
    translates = pack.build_signs.names_translator
    uses = (sign for sign in found if translates(sign.word))
    lines = {sign[:2] for sign in uses if not _is_run_by_hand(tree, sign.path)}
    named, explained, files = set(), set(), set(tree.project.files)
    for call in tree.build.calls("execute_process", "add_custom_command") if lines else ():
        source = tree.project.source(call.origin.path)
        span = range(source.line(call.origin.start), source.line(call.origin.end) + 1)
        if own := lines & {(call.origin.path, line) for line in span}:
            texts = [item.text for item in call.arguments if not translates(item.text)]
            paths = {
                text if text in files else inside(call.folder) + text for text in texts
            } & files
            if not paths or any("$" in text or "*" in text for text in texts):
                return None
            named |= paths
            explained |= own
    return named if explained == lines else None


def _is_run_by_hand(tree: Tree, path: str) -> bool:
    """Whether a shell script ports the one file that it is given, and only prose names it."""
    project, name = tree.project, file_name(path).encode(errors="replace")
    data = project.data(path)
    if extension(path) != ".sh" or not _FIRST_ARGUMENT.search(data) or _MANY_FILES.search(data):
        return False
    return not any(name in project.data(other) for other in _scripts(tree) if other != path)


def assumptions(tree: Tree, pack: Pack, port: Port) -> Iterator[Entry]:
    """Conditions for `assume`, with their evidence: a port's build that passes a fixed version."""
    project = tree.project
    for name in (name for name, macro in pack.macros.items() if macro.part is None):
        found: dict[str, str] = {}
        for path in tree.scripts:
            for words in commands_with(project, [path], f"{name}="):
                defined = [text.partition("=") for text in values_of(words, ("-D",))]
                flag = next((macro for macro, _, _ in defined if matches(macro, port.flags)), "")
                for value in (value for macro, _, value in defined if macro == name):
                    condition = f"!defined({flag}) || {name} == {value}"
                    place = tree.line_at(path, max(project.data(path).find(name.encode()), 0))
                    found.setdefault(condition * bool(flag and value.isdecimal()), str(place))
        if len(found) == 1 and "" not in found:
            yield from (
                Entry("assume", text, f"{place} passes it") for text, place in found.items()
            )
