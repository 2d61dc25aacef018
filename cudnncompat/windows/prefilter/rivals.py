"""Which names several namespaces may declare, from a cached list of each file's names."""

from functools import lru_cache

from cudnncompat.cpp.index import NameIndex
from cudnncompat.cpp.top_level import names_by_namespace
from cudnncompat.memo import memoized
from cudnncompat.preprocessor.tree import Tree
from cudnncompat.windows.prefilter.compiled_with import neighbourhood_of

# Stands for the namespace in a file whose braces alone do not tell it.
_ANYWHERE = "*"


def declared_names(tree: Tree | None) -> str:
    """Return a line for each namespace of a file: its name, its functions and its other names."""
    found = names_by_namespace(tree) if tree else {None: (set[bytes](), set[bytes]())}
    return "\n".join(
        "\t".join((_ANYWHERE if namespace is None else "::".join(namespace), *map(_joined, both)))
        for namespace, both in found.items()
    )


def _joined(names: set[bytes]) -> str:
    return b" ".join(sorted(name for name in names if not name[:1].isdigit())).decode()


class _Declared:
    """For each function, or each other name: its namespaces, with the files that declare it."""

    def __init__(self, index: NameIndex, functions: bool) -> None:
        self._project = index.project
        self._functions = functions
        self._read: set[str] = set()
        self.files: dict[str, dict[str, set[str]]] = {}
        self.repeated: set[str] = set()
        self.unclear: set[str] = set()

    def add(self, paths: frozenset[str]) -> None:
        for path in paths - self._read:
            for line in self._project.cached_from_tree(declared_names, path).splitlines():
                namespace, functions, others = line.split("\t")
                if namespace == _ANYWHERE:
                    self.unclear.add(path)
                for name in (functions if self._functions else others).split():
                    groups = self.files.setdefault(name, {})
                    groups.setdefault(namespace, set()).add(path)
                    if len(groups) > 1 or namespace == _ANYWHERE:
                        self.repeated.add(name)
        self._read |= paths


@memoized
def _declared(index: NameIndex, functions: bool) -> _Declared:
    return _Declared(index, functions)


@lru_cache(maxsize=64)
def rivals(index: NameIndex, path: str, functions: bool) -> dict[str, frozenset[str]] | None:
    """Return a file's words that may have a rival, each with the files that may declare it.

    A name may have one if the files compiled with this one declare it in two namespaces, and open
    one of those. None means that the file can be skipped. An empty result means that it has no
    rival, but that its braces may not match, which the rule must then tell the user.
    """
    near = neighbourhood_of(index, path)
    if not near.opened - {"std"}:
        return None
    declared, found = _declared(index, functions), {}
    declared.add(near.paths)
    for name in sorted(declared.repeated & index.words(path) - index.project.macros.names()):
        groups = {key: paths & near.paths for key, paths in declared.files[name].items()}
        last = [key.rpartition("::")[2] for key, paths in groups.items() if paths]
        if _ANYWHERE in last or (len(last) > 1 and not near.opened.isdisjoint(last)):
            found[name] = frozenset().union(*groups.values())
    return found if found or path in declared.unclear else None
