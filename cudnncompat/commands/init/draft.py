"""Gathers the entries of a first configuration: the facts that a tree shows, and proposals."""

from collections.abc import Iterator
from contextlib import suppress

from cudnncompat.commands.init import facts
from cudnncompat.commands.init.entries import Entry, Standing, fact, pattern_for
from cudnncompat.commands.init.port import assumptions, port_entries
from cudnncompat.commands.init.weaker_floors import weaker_floors
from cudnncompat.commands.init.windows import never_built_entries, windows_floors
from cudnncompat.commands.init.wrappers import wrapper_entries
from cudnncompat.engine.run_rules import deep_recursion
from cudnncompat.engine.targets import Targets
from cudnncompat.errors import LimitError
from cudnncompat.output.terminal import counted
from cudnncompat.packs.pack import Pack
from cudnncompat.project.discovery import listing_of
from cudnncompat.project.library_keys import library_keys
from cudnncompat.project.paths import file_name, inside, parent
from cudnncompat.project.project import Project
from cudnncompat.survey.floors import Floor, guarded_floors, placed
from cudnncompat.survey.sources import spelled_floor
from cudnncompat.survey.tree import Tree
from cudnncompat.survey.vendored import BY_NAME, vendored

_DONATED = "the code may have been given to this project"


def draft(targets: Targets) -> list[Entry]:
    """The entries for the current folder, in the order in which they are written."""
    cwd, settings = targets.cwd, targets.configurations.fallback
    paths = [path for _, files in targets.batches for path in files]
    project = Project(cwd, listing_of([], [], {}))
    if targets.batches:
        project = max(targets.batches, key=lambda batch: len(batch.files)).context.project
    project.is_reread = True
    others = vendored(project, cwd)
    own = [path for path in paths if not others.has(path)]
    tree = Tree(project, settings, sorted(set(own).intersection(project.files)), cwd)
    excluded = {
        _folder(tree, folder): f"vendored, {why}: {counted(others.count(folder), 'source file')}"
        for folder, why in others.folders.items()
    }
    doubtful, foreign = [], []
    for folder, whose in others.by_copyright_alone():
        pair = _folder(tree, folder), f"its copyright is another's ({whose})"
        if others.stands_alone(folder):
            excluded.update([pair])
            foreign.append(inside(folder))
        elif _tests_versions(tree, folder):
            doubtful.append(pair)
    tree.files = [path for path in tree.files if not path.startswith(tuple(foreign))]
    for path, whose in others.single_headers():
        if path in tree.files:
            excluded[pattern_for(tree.shown(path))] = f"its copyright is another's ({whose})"
            tree.files.remove(path)
    copies = list(_copied_headers(tree))
    excluded.update((pattern, "copied from the library, by its licence") for pattern, _ in copies)
    tree.files = sorted(set(tree.files).difference(*(paths for _, paths in copies)))
    excluded.update(dict.fromkeys(targets.options.exclude, "from the command line"))
    entries = [fact("exclude", *pair) for pair in excluded.items()]
    entries += (Entry("exclude", *pair, _DONATED) for pair in doubtful if pair[0] not in excluded)
    with deep_recursion():
        tables = dict(_tables(tree))
    if len({batch.context.project.root for batch in targets.batches}) > 1:
        # A folder of several checkouts: how one of them is built says nothing of the others.
        tables = {pack: found[:1] for pack, found in tables.items()}
    for pack in tables:
        if pack.port and pack.port.owner == pack.name:
            entries += assumptions(tree, pack, pack.port)
            with suppress(LimitError):
                entries += facts.flag_assumptions(tree, pack)
    for pack, found in tables.items():
        entries += (entry._replace(table=pack.name) for entry in found)
    return entries


def _folder(tree: Tree, folder: str) -> str:
    """The pattern for a folder. One with a name such as `vendor` may stand at any depth."""
    is_named = tree.vendored.folders.get(folder) == BY_NAME
    return pattern_for(tree.shown(folder), "" if is_named else "/") + "/"


def _tests_versions(tree: Tree, folder: str) -> bool:
    return any(p.startswith(inside(folder)) for pack in tree.packs for p in tree.testing(pack))


def _copied_headers(tree: Tree) -> Iterator[tuple[str, list[str]]]:
    """Patterns for the files with a library's licence, in a folder that has one of its headers."""
    families = (family for pack in tree.packs for family in pack.families)
    names = {name for f in families for name in (*f.headers, *f.included_by, *f.not_included_by)}
    notices = [notice.encode() for pack in tree.packs for notice in pack.build_signs.notices]

    def is_licensed(path: str) -> bool:
        return any(notice in tree.project.data(path)[:1000].lower() for notice in notices)

    for folder in sorted(
        {parent(p) for p in tree.files if file_name(p) in names and is_licensed(p)}
    ):
        paths = [path for path in tree.files if path.startswith(inside(folder))]
        copies = list(filter(is_licensed, paths))
        if copies == paths and folder != tree.cwd:
            yield pattern_for(tree.shown(folder)) + "/", copies
        else:
            yield from ((pattern_for(tree.shown(p)), [p]) for p in copies)


def _tables(tree: Tree) -> Iterator[tuple[Pack, list[Entry]]]:
    """Each library that the tree tests, includes or enforces, with its keys."""
    floors = guarded_floors(tree)
    for pack in tree.packs:
        support, tests = tree.settings.support(pack.name), len(tree.testing(pack))
        found = [floor for floor in floors if floor.pack is pack]
        keys = library_keys(pack)
        if "never-builds" in keys and all(floor.doubt for floor in found):
            found += map(placed, windows_floors(tree, pack))
        macros = list(facts.macro_entries(tree, pack))
        compiler = list(facts.compiler_entries(tree, pack))
        used = tests or compiler or ((pack.api_table or pack.api_changes) and tree.including(pack))
        # The toolkit's floor sets that of its own libraries.
        is_implied = pack.follows and pack.sequential
        if not (found or macros or support.stated or support.required or (used and not is_implied)):
            continue
        entries = list(_versions(tree, pack, found, tests))
        has_floor = support.implied_by or entries[0].standing is not Standing.BLANK
        if support.required:
            entries.append(fact("required", True, "from the command line"))
        else:
            entries += facts.required_entries(tree, pack) if has_floor else ()
            entries += facts.present_if_entries(tree, pack, tree.flags(pack))
        if pack.port and pack.port.key in keys:
            entries += port_entries(tree, pack, pack.port)
        if has_floor and "never-builds" in keys:
            entries += never_built_entries(tree)
        names = (*facts.name_entries(tree, pack), *wrapper_entries(tree, pack)) if has_floor else ()
        yield pack, [*entries, *compiler, *macros, *names]


def _versions(tree: Tree, pack: Pack, floors: list[Floor], tests: int) -> Iterator[Entry]:
    """The highest enforced floor, since a build must get past them all, and the best guesses."""
    if stated := tree.settings.support(pack.name).stated:
        yield fact("versions", stated, "from the command line")
        return
    ranked = sorted(floors, key=lambda floor: floor.version, reverse=True)
    if not any(floor.is_certain for floor in floors):
        ranked += map(placed, weaker_floors(tree, pack))
    entries = [
        (fact if floor.is_certain else Entry)(
            "versions", text, f"the {floor.kind} at {floor.place}"
        )._replace(doubt=floor.doubt)
        for floor in ranked
        if (text := spelled_floor(pack, floor.version))
    ]
    enforced = [entry for entry in entries if entry.standing is Standing.FACT]
    likely = [entry for entry in entries if not entry.doubt]
    shown = {entry.value: entry for entry in (*entries[:1], *likely[:1], *enforced[:1])}
    yield from reversed(shown.values())
    if not entries:
        where = f" ({counted(tests, 'file tests', 'files test')} it)" if tests else ""
        yield Entry("versions", "...", f"nothing enforces a floor{where}", "", Standing.BLANK)
