"""The types of C++ expressions, as far as literals and declarations in plain sight show them."""

import re
from typing import TYPE_CHECKING

from cudnncompat.cpp.arguments import looks_like_macro
from cudnncompat.languages.cpp.region import Region, statement_start
from cudnncompat.languages.cpp.variables import plain_type, variable_at
from cudnncompat.memo import memoized
from cudnncompat.project.project import Project
from cudnncompat.solver.arithmetic import COMPARE
from cudnncompat.text import find_word

if TYPE_CHECKING:
    from tree_sitter import Node

# The type of a name that the project does not declare with a type: an enumerator, or a library's.
CONSTANT = "constant"
STRING = "char*"

_INTEGER = r"(?:(?:unsigned|signed|long|int) ?)+|s?size_t|ptrdiff_t|u?int(?:32|64|ptr)_t"
_SMALL = r"bool|(?:(?:un)?signed )?(?:char|short)|u?int(?:8|16)_t"
_TYPE_BEFORE = re.compile(
    r"((?:(?:unsigned|signed|long)\s+)*[A-Za-z_][\w:]*(?:\s*<[^;(){}]*>)?)((?:\s|[*&]|\bconst\b)+)\Z"
)
_NOT_TYPES = (
    "return",
    "else",
    "case",
    "goto",
    "new",
    "delete",
    "throw",
    "do",
    "define",
    "and",
    "or",
)
_GROUP = "parenthesized_expression"
_NAMES = ("identifier", "qualified_identifier", "field_expression")


def is_scalar(type: str | None) -> bool:
    """Whether a type is a built-in number or a pointer."""
    return bool(re.fullmatch(rf"{_INTEGER}|{_SMALL}|(?:long )?double|float|[^(]*\*", type or ""))


def is_trivial(type: str) -> bool:
    """Whether a variable of a type can come and go without running any code."""
    library = r"(?:cu|nccl|nv|hip)[a-z]*[A-Z]\w*_t|cudaDeviceProp|dim3"
    return is_scalar(type := type.removesuffix("[]")) or bool(
        re.fullmatch(f"{library}|[^(]*&", type)
    )


def has_destructor(type: str) -> bool:
    """Whether a type is a standard one that a compiler never reports as unused."""
    standard = r"(?:vector|string|function|mutex|(?:unordered_)?(?:map|set)|\w+_ptr)(?:<.*>)?"
    return bool(re.fullmatch(standard, type))


def _common(one: str | None, other: str | None) -> str | None:
    """The type to which arithmetic converts two numbers, if it is the same on every platform."""
    ranks = []
    for type in (one, other):
        patterns = (f"int|{_SMALL}", _INTEGER, "float", "double")
        rank = next((n for n, kind in enumerate(patterns) if re.fullmatch(kind, type or "")), None)
        if rank is None:
            return None
        ranks.append((rank, type if rank else "int"))
    return max(ranks)[1] if ranks[0][0] != ranks[1][0] or ranks[0] == ranks[1] else None


class Types:
    """The types in one region. None is a type that cannot be told."""

    def __init__(self, region: Region, project: Project, path: str) -> None:
        self.region = region
        self.project = project
        self.path = path

    def of(self, node: "Node | None") -> str | None:
        if not node or node.has_error:
            return None
        region, field = self.region, node.child_by_field_name
        code, operator = region.spelling(node), region.spelling(field("operator"))
        if node.type == "number_literal":
            return _of_number(code)
        if node.type in ("true", "false") or operator in (*COMPARE, "&&", "||", "!"):
            return "bool"
        if node.type == _GROUP:
            return self.of(node.named_children[0])
        if node.type == "cast_expression":
            return plain_type(region.spelling(field("type")))
        if cast := re.match(r"(?:static|reinterpret)_cast\s*<([^()]*)>\s*\(", code):
            return plain_type(cast[1]) if node.type == "call_expression" else None
        if node.type == "unary_expression":
            return _common(self.of(field("argument")), "int")
        if node.type == "binary_expression" and operator in "+-*/%&|^":
            return _common(self.of(field("left")), self.of(field("right")))
        if node.type == "conditional_expression":
            then, other = self.of(field("consequence")), self.of(field("alternative"))
            return then if then == other else _common(then, other)
        if node.type == "call_expression":
            callee = field("function")
            found = self._of_name(callee, True) if callee and callee.type in _NAMES else None
            return None if found == CONSTANT else found
        if node.type in _NAMES:
            return self._of_name(node, False)
        literals = {"char_literal": "char", "sizeof_expression": "size_t", "null": "void*"}
        return STRING if "string" in node.type else literals.get(node.type)

    def _of_name(self, node: "Node", is_called: bool) -> str | None:
        region = self.region
        name = re.split(r"\W", region.spelling(node))[-1]
        if name in region.macros:
            bodies = (site.definition for site in region.macros.sites(name))
            found = {body and _of_number("".join(body.body).strip("()")) for body in bodies}
        elif variable := variable_at(region, name, region.span(node)[0]):
            is_deduced = variable.type == "auto" and not is_called
            has_value = variable.value and variable.value.end_byte <= node.start_byte
            found = {self.of(variable.value) if is_deduced and has_value else variable.type}
        else:
            found = {*_declared_in_sight(self.project, self.path, name, is_called)}
        if not found:
            return None if node.type == "field_expression" else CONSTANT
        type = found.pop()
        return None if found or not type or re.search(r"\bauto\b|\(", type) else type.rstrip("&")

    def destination(self, node: "Node") -> str | None:
        """The stated type that a value is converted to at once; it ends in `&` for a reference."""
        region = self.region
        while (parent := node.parent) and parent.type == _GROUP:
            node = parent
        if not parent:
            return None
        at = region.span(node)[0]
        if parent.type == "assignment_expression" and node.prev_sibling:
            is_plain = node.prev_sibling.type == "="
            found = self.of(parent.child_by_field_name("left")) if is_plain else None
            return None if found == CONSTANT else found
        if parent.type == "init_declarator":
            declarator = parent.child_by_field_name("declarator")
            name = re.search(r"\w+$", region.spelling(declarator))
            end = region.span(declarator)[1] if declarator else 0
            variable = name and variable_at(region, name[0], end - len(name[0]))
            return variable.type if variable else None
        if parent.type != "return_statement":
            return None
        if any(above.type == "lambda_expression" for above in region.above(at)):
            return None
        function = re.search(rb"[\w:~]+\s*\(", region.head)
        stated = function and _TYPE_BEFORE.search(region.head[: function.start()].decode("latin-1"))
        return plain_type(*stated.groups()) if stated else None

    def can_stand_for(self, choice: "Node", kept: "Node", dropped: "Node") -> bool:
        """Whether one operand of `?:` means the same alone as it does beside the other."""
        region = self.region
        one, other, target = self.of(kept), self.of(dropped), self.destination(choice)
        start = region.span(choice)[0]
        if any(above.type in ("sizeof_expression", "decltype") for above in region.above(start)):
            return False
        # Unless both operands are variables of one type, the result is a copy.
        is_copy = one != other or (kept.type in _NAMES) != (dropped.type in _NAMES)
        if target and target.endswith("&") and (is_copy or one == STRING):
            return False
        is_stated = bool(target and "auto" not in target)
        holder = choice.parent
        while holder and holder.type == _GROUP:
            holder = holder.parent
        is_argument = holder and holder.type in ("argument_list", "initializer_list")
        # A plain 0 is a null pointer too, and may pick another overload.
        if re.fullmatch(r"\(*0[uUlL]*\)*", region.spelling(kept)) and is_argument:
            return False
        # A callee may tell a variable from a copy of it.
        if is_argument and is_copy and kept.type in _NAMES and one != CONSTANT:
            return False
        # Every type of number holds a small one exactly.
        is_small = re.fullmatch(r"\d{1,3}|true|false", region.spelling(kept))
        if CONSTANT in (one, other):
            # Beside an unsigned constant, -1 becomes a large number. An `int` turns it back.
            is_exact = is_small or "int" in (other, target)
            if {one, other} <= {CONSTANT, "int"} and is_stated and is_exact:
                return True
            is_operand = not is_stated and choice.parent and choice.parent.type == _GROUP
            families = {_family(region.spelling(operand)) for operand in (kept, dropped)}
            return one == other and not is_operand and len(families) == 1 and "" not in families
        if one and one == other:
            # These types leave out `const`, which the other pointer may add.
            if one.endswith("*") and "string" not in kept.type:
                return is_stated
            # Beside a constant, a variable is one too, and so picks other overloads.
            is_seen_whole = is_argument or not (target or is_scalar(one))
            if is_seen_whole and not is_copy and not self._agree_on_const(kept, dropped, one):
                return False
            return is_stated or is_scalar(one) or not is_copy
        if one and (one == _common(one, other) or (one.endswith("*") and dropped.type == "null")):
            return True
        if is_stated and target == other and (one == STRING or kept.type == "null"):
            return True
        return bool(is_small and is_scalar(target) and (is_scalar(other) or not other))

    def _agree_on_const(self, kept: "Node", dropped: "Node", type: str) -> bool:
        region = self.region
        one, other = (
            variable_at(region, region.spelling(n), region.span(n)[0]) for n in (kept, dropped)
        )
        if one and other:
            return one.is_const or not other.is_const
        return is_scalar(type) or kept.type not in _NAMES


def _family(name: str) -> str:
    """What the enumerators of one type share: a scope, or the first word in capitals."""
    return name.rpartition("::")[0] or (name.partition("_")[0] if looks_like_macro(name) else "")


def _of_number(text: str) -> str | None:
    text = text.lower().replace("'", "").lstrip("+-")
    if number := re.fullmatch(r"(?:\d{1,9}|0x[\da-f]{1,7})(u?)(l{0,2})(u?)", text):
        words = ["unsigned"] * bool(number[1] or number[3]) + ["long"] * len(number[2])
        return " ".join(words) or "int"
    if number := re.fullmatch(r"(?:\d*\.\d*(?:e[-+]?\d+)?|\d+e[-+]?\d+)(f?)", text):
        return "float" if number[1] else "double"
    return None


@memoized
def _declared_in_sight(project: Project, path: str, name: str, is_called: bool) -> set[str]:
    """The types that a file and its headers give to a name, in whatever scope."""
    paths = (p for p in project.graph.closure(path) if name.encode("latin-1") in project.data(p))
    trees = filter(None, map(project.readable_tree, paths))
    return {type for tree in trees for type in _declared(tree.code, name, is_called)}


def _declared(code: bytes, name: str, is_called: bool) -> set[str]:
    """An empty type stands for a declaration that cannot be read, as in `float a, b;`."""
    found = set()
    for at in find_word(code, name.encode("latin-1")):
        after = code[at + len(name) : at + len(name) + 40].lstrip()[:1]
        if after not in (b"(" if is_called else b"=;,){[:"):
            continue
        before = code[max(statement_start(code, at), at - 200) : at].decode("latin-1")
        stated = _TYPE_BEFORE.search(before)
        if stated and stated[1] not in _NOT_TYPES and "&&" not in stated[2]:
            is_templated = "template" in before and not is_scalar(plain_type(stated[1]))
            marks = stated[2] + "*" * (after == b"[")
            found.add("" if is_templated else plain_type(stated[1], marks))
        elif re.fullmatch(r"\s*\w[\w:<>]*[\s*&]+\w[^()]*,[\s*&]*", before):
            found.add("")
    return found
