"""The parts of a Python file that can have to do with a version, judged mostly by spelling.

Resolving names is slow, and in a large test file nearly every condition is about something else.
"""

import ast
import re
from collections.abc import Iterable, Sequence

from cudnncompat.languages.python.lexer import blanked
from cudnncompat.languages.python.names import Names, last_name
from cudnncompat.packs.getters import EITHER, Getter


def relevant(names: Names, getters: Sequence[Getter]) -> list[ast.AST]:
    """Each node that holds a getter, or a name that is imported or assigned from such, in order."""
    module = names.module
    by_word = dict(names.spelt)
    pending = [
        node
        for getter in getters
        for node in by_word.get(getter.name, ())
        # Most of a file's `cuda` are not `torch.version.cuda`.
        if getter.gives == EITHER
        or not isinstance(node, ast.Attribute)
        or (names.qualified(node.value) or ((),))[0] == getter.path[:-1]
    ]
    found: set[ast.AST] = set()
    for spelt in pending:
        for node in module.above(spelt):
            if node in found:
                break
            found.add(node)
            pending += [use for word in _bound(node) for use in by_word.pop(word, ())]
    return list(filter(found.__contains__, module.nodes))


def _bound(node: ast.AST) -> list[str]:
    if isinstance(node, ast.alias):
        return [node.asname] if node.asname else []
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        items = (item for target in targets for item in getattr(target, "elts", [target]))
        return list(map(last_name, items))
    return []


def compares_a_version(data: bytes, getters: Iterable[Getter]) -> bool:
    """For a file that cannot be parsed: whether a getter, or a name set from one, is compared."""
    words = {getter.name.encode() for getter in getters}
    for line in blanked(data).splitlines():
        if not words.isdisjoint(re.findall(rb"\w+", line)):
            if re.search(rb"[=!]=|(?<![<>-])[<>](?![<>])", line):
                return True
            words.update(
                re.findall(rb"\w+", line.rpartition(b"=")[0]), re.findall(rb" as (\w+)", line)
            )
    return False
