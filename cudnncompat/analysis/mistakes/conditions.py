"""The places where a file tests a version: directives, C++ expressions and macro bodies."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from cudnncompat.errors import SourceError
from cudnncompat.memo import memoized
from cudnncompat.packs.getters import NUMBER
from cudnncompat.packs.getters import getters as pack_getters
from cudnncompat.preprocessor.expression import Node, parse
from cudnncompat.preprocessor.macros import Definition
from cudnncompat.preprocessor.tokens import Token, Words, is_name, tokenize
from cudnncompat.preprocessor.tree import Arm
from cudnncompat.reach.file_model import FileModel
from cudnncompat.reach.headers import VersionHeader
from cudnncompat.reach.project_model import ProjectModel
from cudnncompat.solver.space import Formula
from cudnncompat.text import words_in

# The value of an `arrival` variable in a build that has the macros from the start.
BEFORE_ALL_INCLUDES = -(2**31)
_WINDOW = 1000
_LOGIC = ("&&", "||", "and", "or")
_ENDS = frozenset((",", "=", "?", ":", ";", "{", "}", "[", "]", "return", "co_return", "case"))


class Condition(NamedTuple):
    """A version test, in a form that `#if` could evaluate: C++ operands become free names.

    `arm` is the arm that it opens if it is a directive's, and else the arm that holds it.
    """

    file_model: FileModel
    kind: Literal["directive", "code", "body"]
    tokens: Sequence[Token]
    at: int
    arm: Arm | None

    @classmethod
    def of(cls, file_model: FileModel, arm: Arm) -> "Condition":
        directive = arm.directive
        tokens = directive.tokens
        if directive.name.endswith("def") or directive.name == "else":
            tokens = [Token(word, *directive.span) for word in directive.condition]
        elif any(map(file_model.model.is_expanded, directive.names - file_model.model.versioned)):
            # Helpers for a dozen other compilers would multiply into thousands of expansions.
            tokens = _plain(file_model.model, tokens, 0)
        return cls(file_model, "directive", tokens, arm.chain.opener.start, arm)

    @property
    def words(self) -> Words:
        return tuple([token.text for token in self.tokens])

    @property
    def span(self) -> tuple[int, int]:
        return self.tokens[0].start, self.tokens[-1].end

    @property
    def extent(self) -> tuple[int, int]:
        """Where a comment can silence a finding in it."""
        if self.arm and self.kind == "directive":
            return self.arm.directive.start, self.arm.directive.body_end
        return self.span

    @property
    def builds(self) -> Formula:
        """The builds that evaluate it."""
        if self.arm and self.kind == "directive":
            return self.file_model.offered(self.arm)
        return self.file_model.reach(self.arm)

    def expanded(self) -> Iterator[tuple[Formula, Node]]:
        """The expression with its helpers expanded, once for each choice of their definitions."""
        for builds, tokens in self.file_model.expansions(self.words, self.at):
            if node := parsed(tokens or ()):
                yield builds, node

    def helpers(self) -> Iterator[tuple[int, int]]:
        """The tokens of each use of a version helper, arguments included."""
        model, words = self.file_model.model, self.words
        for index, word in enumerate(words):
            asked = "defined" in words[max(index - 2, 0) : index] and (
                words[index - 1] in ("defined", "(")
            )
            if word in model.versioned and word not in model.header_of and not asked:
                called = words[index + 1 : index + 2] == ("(",)
                yield index, (_closer(self.tokens, index + 1) if called else index) + 1

    def part(self, first: int, last: int) -> "Condition":
        return self._replace(tokens=self.tokens[first:last])

    def is_supported(self) -> bool:
        """Whether it concerns any version that the policy supports."""
        space = self.file_model.space
        around = (
            name for arm in (self.arm.outwards() if self.arm else ()) for name in arm.chain.names
        )
        headers = self.file_model.model.headers_in({*self.words, *around})
        real = space.all((self.builds, *(self.file_model.real(h, self.at) for h in headers)))
        return bool(space.all((real or self.builds, *(h.library.supported for h in headers))))

    def where_really_defined(self, builds: Formula, only: VersionHeader | None = None) -> Formula:
        """Narrow some builds to those that define its version macros, or `only` some of them."""
        file_model, space = self.file_model, self.file_model.space
        headers = [only] if only else file_model.model.headers_in(self.words)
        real = [file_model.real(header, self.at) for header in headers]
        names = {header.name for header in headers}
        for variable in space.variables(builds):
            if variable.kind == "arrival" and variable.name in names:
                real.append(space.equal(variable, BEFORE_ALL_INCLUDES))
        return space.all((builds, *(header.library.exists for header in headers), *real))


def parsed(words: Words) -> Node | None:
    try:
        return parse(words)
    except SourceError:
        return None


@memoized
def getters(model: ProjectModel) -> dict[str, str]:
    """The C++ functions that return a version, each with the macro whose scale it is on."""
    return {
        getter.path[-1][:-2]: getter.scale.name
        for library in model.libraries
        for getter in pack_getters(library.support, "cpp")
        if getter.gives == NUMBER and getter.path[-1].endswith("()") and getter.scale
    }


@memoized
def has_own_scale(model: ProjectModel, getter: str) -> bool:
    """Whether the project defines a getter itself, and works its number out from the parts."""
    from cudnncompat.cpp.bodies import bodies_of

    project = model.project
    macros = (site.definition for site in project.macros.sites(getter))
    bodies = [set(macro.body) for macro in macros if macro]
    for path in project.outlines:
        if getter.encode() in project.data(path) and (tree := project.readable_tree(path)):
            bodies += map(words_in, bodies_of(tree, getter))
    parts = {name for name, header in model.header_of.items() if header.macros[name].part == 0}
    return any(not parts.isdisjoint(body) for body in bodies)


def mentions(model: ProjectModel, data: bytes) -> Iterator[tuple[int, str]]:
    """The offset and name of each version macro, helper and getter, in no order."""
    known = getters(model)
    for search in _searches(model):
        for match in search.finditer(data):
            start = match.start()
            while start and (data[start - 1 : start].isalnum() or data[start - 1] == ord("_")):
                start -= 1
            name = data[start : match.end()].decode()
            if name in model.versioned or name in known:
                yield start, name


@memoized
def _searches(model: ProjectModel) -> list[re.Pattern[bytes]]:
    """Patterns for the ends of those names. A pattern that starts with a fixed byte is quick."""
    groups: dict[str, set[str]] = {}
    for name in {*model.versioned, *getters(model)}:
        # Nearly every name has a `_` and a capital; most others have the word "version".
        tail = re.search(r"(?:_[A-Z]|_version|Version)\w*$", name.lstrip("_"))
        text = tail[0] if tail else name
        groups.setdefault(text[0], set()).add(text[1:])
    return [re.compile(_pattern(first, sorted(rest)).encode()) for first, rest in groups.items()]


def _pattern(first: str, rests: list[str]) -> str:
    """One look at the second character turns most places away before any alternative is tried."""
    seconds = f"(?=[{''.join({rest[0] for rest in rests})}])" if all(rests) else ""
    return f"{first}{seconds}(?:{'|'.join(rests)})\\b"


@memoized
def conditions(file_model: FileModel) -> list[Condition]:
    """A file's version tests, except those under `#if 0`."""
    return [found for found in _conditions(file_model) if not is_commented_out(found.arm)]


def operands(stamp: object) -> Iterator[str]:
    """The names and calls in a test that cannot be solved, given the stamp of its variable."""
    if isinstance(stamp, str):
        yield stamp
    elif isinstance(stamp, tuple):
        for part in stamp:
            yield from operands(part)


def is_commented_out(arm: Arm | None) -> bool:
    return any(outer.directive.condition == ("0",) for outer in (arm.outwards() if arm else ()))


def _conditions(file_model: FileModel) -> Iterator[Condition]:
    model, tree = file_model.model, file_model.tree
    for chain in tree.chains:
        for arm in chain.arms:
            if not model.versioned.isdisjoint(arm.directive.names):
                yield Condition.of(file_model, arm)
    for tokens in _expressions(model, tree.code, 0, len(tree.code)):
        yield Condition(file_model, "code", tokens, tokens[0].start, tree.arm_at(tokens[0].start))
    for changes in tree.changes.values():
        for directive in changes:
            if any(mentions(model, tree.without_text[directive.body : directive.body_end])):
                macro = Definition.of(directive, tree.data)
                if directive.name == "define" and macro.body:
                    start = directive.tokens[-len(macro.body)].start
                    for tokens in _expressions(model, tree.without_text, start, directive.body_end):
                        yield Condition(file_model, "body", tokens, len(tree.data), directive.arm)


def _expressions(model: ProjectModel, code: bytes, start: int, end: int) -> Iterator[list[Token]]:
    """The widest expression of `&&`, `||` and `!` around each version name in a stretch of code."""
    covered: set[int] = set()
    for offset in sorted(start + at for at, _ in mentions(model, code[start:end])):
        if offset in covered:
            continue
        low, high = max(offset - _WINDOW, start), min(offset + _WINDOW, end)
        low = max(low, *(code.rfind(stop, low, offset) + 1 for stop in (b";", b"{", b"}")))
        ends = (code.find(stop, offset, high) for stop in (b";", b"{", b"}"))
        high = min(stop if stop >= 0 else high for stop in ends)
        tokens = _joined(model, tokenize(code, low, high))
        index = next(
            (i for i, token in enumerate(tokens) if token.start <= offset < token.end), None
        )
        if index is not None and (found := _plain(model, _around(tokens, index), 0)):
            named = [token for token in found if token.text in model.versioned]
            covered.update(at for use in named for at in range(use.start, use.end))
            if any(use.start <= offset < use.end for use in named):
                yield found


def _joined(model: ProjectModel, tokens: list[Token]) -> list[Token]:
    """Make each qualified name one token, and turn a getter's call into the matching macro."""
    joined: list[Token] = []
    known = getters(model)
    for token in tokens:
        texts = [token.text for token in joined[-3:]]
        if texts[-2:] == [":", ":"] and is_name(token.text):
            count = 3 if len(texts) == 3 and is_name(texts[0]) and texts[0] not in _ENDS else 2
            joined[-count:] = [Token(token.text, joined[-count].start, token.end)]
        elif token.text == ")" and texts[-1:] == ["("] and len(texts) > 1 and texts[-2] in known:
            scale = texts[-2] if has_own_scale(model, texts[-2]) else known[texts[-2]]
            joined[-2:] = [Token(scale, joined[-2].start, token.end)]
        else:
            joined.append(token)
    return joined


def _closer(tokens: Sequence[Token], index: int, step: int = 1) -> int:
    """The bracket that matches the one at an index, or the last token on that side."""
    depth = 0
    while 0 <= index < len(tokens):
        depth += (tokens[index].text in "([") - (tokens[index].text in ")]")
        if not depth:
            return index
        index += step
    return index - step


def _around(tokens: list[Token], index: int) -> list[Token]:
    first = last = index
    while True:
        while first and (text := tokens[first - 1].text) != "(" and text not in _ENDS - {"]"}:
            first = _closer(tokens, first - 1, -1) if text in ")]" else first - 1
        while last + 1 < len(tokens) and (text := tokens[last + 1].text) != ")":
            if text in _ENDS - {"["}:
                break
            last = _closer(tokens, last + 1) if text in "([" else last + 1
        before = [token.text for token in tokens[max(first - 2, 0) : first]]
        if before[-1:] != ["("] or [token.text for token in tokens[last + 1 : last + 2]] != [")"]:
            return tokens[first : last + 1]
        callee = before[0] if len(before) == 2 else "("
        if callee not in (*_LOGIC, "not") and (is_name(callee) or callee in ")]>"):
            return tokens[first : last + 1]
        first, last = first - 1, last + 1


def _plain(model: ProjectModel, tokens: Sequence[Token], depth: int) -> list[Token]:
    """Put a free name for each operand that is not about versions, or that `#if` cannot read."""
    result: list[Token] = []
    first = index = 0
    while index <= len(tokens):
        if index == len(tokens) or tokens[index].text in _LOGIC:
            result += [*_operand(model, tokens[first:index], depth), *tokens[index : index + 1]]
            first = index + 1
        elif tokens[index].text in "([":
            index = _closer(tokens, index)
        index += 1
    return result


def _operand(model: ProjectModel, tokens: Sequence[Token], depth: int) -> list[Token]:
    if not tokens:
        return []
    words = tuple([token.text for token in tokens])
    if not model.versioned.isdisjoint(words):
        node = parsed(words)
        nots = next((i for i, word in enumerate(words) if word not in ("!", "not")), 0)
        if words[nots] == "(" and _closer(tokens, nots) == len(words) - 1 and depth < 50:
            inner = _plain(model, tokens[nots + 1 : -1], depth + 1)
            return [*tokens[: nots + 1], *inner, tokens[-1]]
        calls = (part for part in node.walk() if part.op == "unknown") if node else ()
        if node and all(call.text.partition(" ")[0] in model.project.macros for call in calls):
            return list(tokens)
    if words[0] == "defined" and parsed(words):
        return list(tokens)
    return [Token(f"${tokens[0].start}", tokens[0].start, tokens[-1].end)]
