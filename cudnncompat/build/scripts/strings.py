"""Finds the architectures and standards that a string in a Python build script asks for."""

import ast
import re
from itertools import pairwise

from cudnncompat.build.defaults import is_like
from cudnncompat.build.options import in_flags, in_list


def options_in(text: str, path: list[ast.AST]) -> list[tuple[str, int, int]]:
    """Return each option with its span. `path` leads from it out to its statement."""
    if isinstance(path[1], ast.Expr | ast.Compare) or isinstance(path[-1], ast.Raise | ast.Assert):
        return []
    owners = []
    for inner, outer in pairwise(path):
        if isinstance(outer, ast.Dict):
            key = outer.keys[outer.values.index(inner)] if inner in outer.values else None
            owners.append(ast.unparse(key) if key else "")
            # A table that is looked up by anything but the compiler's name is a set of choices.
            if not re.search("(?i)nvcc|cuda|args", owners[-1]):
                return []
        elif isinstance(outer, ast.Assign):
            owners += map(ast.unparse, outer.targets)
        elif isinstance(outer, ast.Call):
            owners += (
                ast.unparse(part) for part in (outer.func, *outer.args[:1]) if part is not inner
            )
    owner = " ".join(owners)
    if re.search(r"(?i)print|warn|log|remove|support|known|valid|add_argument", owner):
        return []
    if found := list(in_flags(text)):
        return [one for one in found if one[0][:2] == "sm" or re.search("(?i)nvcc", owner)]
    is_list = re.fullmatch(
        r"""["'](?:(?:sm_|compute_)?[\d.]++[af]?(?:\+PTX)?[ ;,]?)+["']""", text[:200]
    )
    # Any other list is the script's own, and it may well filter that.
    is_passed_on = is_like(owner, "architectures", "environment")
    return list(in_list(text)) if is_list and is_passed_on else []
