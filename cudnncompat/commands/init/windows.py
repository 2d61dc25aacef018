"""The keys under `[msvc]`, from what the Windows analysis finds."""

from collections.abc import Iterator

from cudnncompat.commands.init.entries import Entry
from cudnncompat.packs.pack import Pack
from cudnncompat.project.paths import inside
from cudnncompat.survey.floors import Floor
from cudnncompat.survey.tree import Tree
from cudnncompat.windows.build.evidence import msvc_floor, never_built


def windows_floors(tree: Tree, pack: Pack) -> Iterator[Floor]:
    if found := msvc_floor(tree.project, tree.settings):
        version = pack.version_names[found.value][0]
        yield Floor(pack, version, tree.line_at(found.path, found.offset), "oldest Windows build")


def never_built_entries(tree: Tree) -> Iterator[Entry]:
    # The patterns start at the project's root, and ours at the current folder.
    prefix = inside(tree.cwd)[len(inside(tree.project.root)) - 1 :]
    patterns = {
        found.value[len(prefix) - 1 :]: found.reason
        for found in never_built(tree.project, tree.settings)
        if found.value.startswith(prefix) and found.value != prefix and tree.own([found.path])
    }
    if patterns:
        yield Entry("never-builds", tuple(patterns.items()), "Windows is seen not to build these")
