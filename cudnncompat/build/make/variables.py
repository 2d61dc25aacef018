"""Make's variables and functions, over all builds at once. A value is a list of words."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from itertools import pairwise, product
from typing import NamedTuple

from cudnncompat.build.conditions import (
    ALWAYS,
    NEVER,
    Condition,
    and_,
    atom,
    decided,
    is_known,
    not_,
    or_,
)
from cudnncompat.build.defaults import kind_of
from cudnncompat.build.globs import matching
from cudnncompat.build.records import Records
from cudnncompat.build.values import (
    Item,
    Origin,
    computed,
    initial,
    located,
    scalar,
    under,
    unknown,
)
from cudnncompat.project.project import Project

# The brackets, and all that a text is ever split at.
_MARK = re.compile(r"[(){}:=, \t\r]")
_MAX_STEPS = 200_000
_MAX_PAIRS = 64
# Bound while a text is expanded, so that an `eval` inside it knows its condition.
_TURN = " "
_ORDERS = {
    **dict.fromkeys(("-lt", "<"), "LESS"),
    **dict.fromkeys(("-le", "<="), "LESS_EQUAL"),
    **dict.fromkeys(("-eq", "="), "EQUAL"),
    **dict.fromkeys(("-ge", ">="), "GREATER_EQUAL"),
    **dict.fromkeys(("-gt", ">"), "GREATER"),
}


class Text(NamedTuple):
    """Unexpanded text that starts at a byte of a file, and is read where `condition` holds."""

    text: str
    path: str
    start: int
    condition: Condition

    def after(self, start: int, end: int | None = None) -> "Text":
        return Text(self.text[start:end], self.path, self.start + start, self.condition)


def top_level(line: Text, separators: str) -> Iterator[Text]:
    """Split a text at the separators that are outside brackets."""
    depth = start = 0
    for found in _MARK.finditer(line.text):
        character, at = found[0], found.start()
        depth += (character in "({") - (character in ")}")
        if character in separators and depth <= 0:
            yield line.after(start, at)
            start = at + 1
    yield line.after(start)


def stem_of(pattern: str, word: str) -> str:
    """Return what the `%` of a pattern matches in a word, or an empty text."""
    head, percent, tail = pattern.partition("%")
    fits = word.startswith(head) and word.endswith(tail) if percent else word == pattern
    return (word[len(head) : len(word) - len(tail)] if percent else word) * fits


class Variables:
    """`evaluate` reads the text of an `$(eval ...)` as a line of the makefile."""

    def __init__(
        self, project: Project, records: Records, folder: str, evaluate: Callable[[Text], None]
    ) -> None:
        self._project = project
        self._records = records
        self._folder = folder
        self._evaluate = evaluate
        self._values: dict[str, list[Item | Text]] = {"CURDIR": [Item(folder)]}
        self._bound: Mapping[str, list[Item]] = {}
        self._simple: set[str] = set()
        self._read: set[str] = set()
        self._steps = 0

    def unread(self) -> dict[str, list[Item]]:
        """Return the variables that nothing reads, not even another of them."""
        values = {name: self._value(name) for name in list(self._values) if name not in self._read}
        return {name: value for name, value in values.items() if name not in self._read}

    def assign(self, name: str, operator: str, value: Text) -> None:
        old, where = self._values.get(name, []), value.condition
        self._simple |= {name} if ":" in operator else set()
        new: list[Item | Text] = [value]
        if value.text.strip() in ("0", "1") and where is ALWAYS and not old:
            # A switch, which users set on the command line.
            self._records.declarations[name].append((ALWAYS, scalar(value.text.strip())))
            new = [*initial(name).items]
        elif operator == "!":
            new = [*under(where, computed().items)]
        elif ":" in operator or _TURN in self._bound or (operator == "+" and name in self._simple):
            new = [*self.expand(value)]
        if operator == "?":
            new = _narrowed(new, not_(or_(*(part.condition for part in old))))
        self._values[name] = (old if operator in ("+", "?") else _narrowed(old, not_(where))) + new
        self._read.discard(name)

    @contextmanager
    def bound(self, values: Mapping[str, list[Item]]) -> Iterator[None]:
        outer, self._bound = self._bound, {**self._bound, **values}
        yield
        self._bound = outer

    def get(self, name: str) -> list[Item]:
        if name in self._bound:
            return self._bound[name]
        self._read.add(name)
        return self._value(name) if name in self._values else list(initial(name).items)

    def _value(self, name: str) -> list[Item]:
        with self.bound({name: []}):
            parts = self._values[name]
            lists = [[part] if isinstance(part, Item) else self.expand(part) for part in parts]
        return [item for items in lists for item in items]

    def expand(self, line: Text) -> list[Item]:
        words = (word for word in top_level(line, " \t\r") if word.text)
        with self.bound({_TURN: under(line.condition, self._bound.get(_TURN, [Item("")]))}):
            found = [item for word in words for item in self._word(word)]
        self._steps += len(found) + 1
        if self._steps > _MAX_STEPS:
            raise RecursionError
        return under(line.condition, found)

    def _word(self, word: Text) -> list[Item]:
        origins = (Origin(word.path, word.start, word.start + len(word.text)),)
        # The shell drops the quotes around a list of options.
        if word.text[0] == '"' or (word.text[-1] == '"' and word.text.count('"') == 1):
            word = word.after(word.text[0] == '"', len(word.text.rstrip('"')))
        if "$" not in word.text:
            return [Item(word.text, ALWAYS, origins)] * bool(word.text)
        word, pieces = Text(*word[:3], ALWAYS), []
        while (at := word.text.find("$")) >= 0:
            pieces += [[Item(word.text[:at], ALWAYS, origins)]] * bool(at)
            word = word.after(at + 1)
            if word.text[:1] in ("(", "{"):
                end = _closing(word.text)
                pieces.append(self._reference(word.after(1, end)))
            else:
                end = 0
                pieces.append([Item("$")] if word.text[:1] == "$" else self.get(word.text[:1]))
            word = word.after(end + 1)
        pieces += [[Item(word.text, ALWAYS, origins)]] * bool(word.text)
        return reduce(_concatenated, pieces)

    def _reference(self, inner: Text) -> list[Item]:
        function, space, _ = inner.text.partition(" ")
        if space and function.replace("-", "").isalpha():
            return self._function(function, inner.after(len(function) + 1))
        if inner.text.isidentifier():
            return self.get(inner.text)
        name, *substitution = top_level(inner, ":")
        names = self.expand(name)
        if len(names) != 1 or not is_known(names[0].text):
            return list(computed().items)
        if len(change := [self._text(t) for s in substitution for t in top_level(s, "=")]) == 2:
            old, new = ("%" * ("%" not in change[0]) + text for text in change)
            return _substituted(old, new, self.get(names[0].text))
        return self.get(names[0].text)

    def _text(self, line: Text) -> str:
        return " ".join(item.text for item in self.expand(line))

    def _function(self, name: str, rest: Text) -> list[Item]:
        match name, list(top_level(rest, ",")):
            case "eval", _:
                turn = (item.condition for item in self._bound.get(_TURN, ()))
                self._evaluate(rest._replace(condition=or_(*turn)))
                return []
            case "foreach", [variable, words, body, *_]:
                found, body = [], rest.after(body.start - rest.start)
                for item in self.expand(words):
                    with self.bound(
                        {
                            variable.text.strip(): [item],
                            _TURN: under(item.condition, self._bound[_TURN]),
                        }
                    ):
                        found += under(item.condition, self.expand(body))
                return found
            case "if", [test, *sides]:
                holds = _is_filled(self.expand(test))
                parts = map(under, (holds, not_(holds)), map(self.expand, sides))
                return [item for part in parts for item in part]
            case "wildcard", _:
                patterns = ((i, located(self._folder, i.text)) for i in self.expand(rest))
                return [
                    item._replace(text=path.removeprefix(self._folder + "/"))
                    for item, pattern in patterns
                    for path in (matching(self._project.files, pattern) if "*" in pattern else ())
                ] or list(computed().items)
            case "patsubst", [old, new, words]:
                return _substituted(self._text(old), self._text(new), self.expand(words))
            case "addprefix" | "addsuffix", [part, words]:
                new_word = self._text(part) + "%" if name == "addprefix" else "%" + self._text(part)
                return _substituted("%", new_word, self.expand(words))
            case "subst", [old, new, words] if old.text:
                pair = self._text(old), self._text(new)
                return [i._replace(text=i.text.replace(*pair)) for i in self.expand(words)]
            case "filter" | "filter-out", [patterns, words]:
                return _filtered(self.expand(patterns), self.expand(words), name == "filter")
            case "strip" | "sort" | "abspath" | "realpath", _:
                return self.expand(rest)
            case "shell", _:
                return self._shell(rest)
        items = [item for part in top_level(rest, ",") for item in self.expand(part)]
        self._records.pin(items if name in ("word", "wordlist", "join") else ())
        return list(computed().items)

    def _shell(self, command: Text) -> list[Item]:
        """Of all commands, only `uname` and comparisons of the toolkit's version are understood."""
        words = [word.strip("\"'\\;") for word in command.text.split()]
        self.expand(command)
        if words[:1] == ["uname"]:
            return list(initial("".join(words) + "#").items)
        if len(words) < 4 or words[0] not in ("test", "[", "expr") or words[2] not in _ORDERS:
            return list(computed().items)
        holds = _version_test(_ORDERS[words[2]], words[1].lstrip("0"), words[3])
        # `test ...; echo $$?` prints 0 for true, and `expr` prints 1.
        echoed = [after for word, after in pairwise(words) if word == "echo"]
        printed = ["1", "0"] if not echoed else ["0", "1"] if "$$?" in echoed else echoed
        return list(map(Item, printed, (holds, not_(holds))))

    def holds(self, keyword: str, test: Text) -> Condition:
        """Return where a conditional such as `ifeq (a,b)` is true."""
        test = test._replace(condition=ALWAYS)
        inner = test.after(test.text.find("(") + 1, test.text.rfind(")"))
        sides = list(top_level(inner, ","))
        if keyword.endswith("def"):
            holds = _is_filled(self.get(test.text.strip()))
        elif len(sides) != 2:
            holds = unknown()
        elif (
            sides[1].text.strip()
            and kind_of(sides[0].text, "make", "versions")
            and sides[0].text.count("$") == 1
        ):
            holds = _version_test("EQUAL", *(side.text.strip() for side in sides))
        else:
            left, right = (
                [i._replace(text=i.text.strip('"')) for i in self.expand(s)] for s in sides
            )
            pairs = (
                and_(one.condition, other.condition, decided("STREQUAL", one.text, other.text))
                for one, other in product(left[:16], right[:16])
            )
            holds = or_(*pairs) if left and right else not_(_is_filled(left + right))
        return not_(holds) if keyword in ("ifneq", "ifndef") else holds


def _version_test(order: str, reference: str, number: str) -> Condition:
    """Compare a variable that is named like the toolkit's version with 12, 12.4 or 124."""
    variable = kind_of(reference, "make", "versions")
    if len(number) == 3 and number.isdecimal():
        number = f"{number[:2]}.{number[2]}"
    is_plain = variable.endswith("MAJOR") or "." in number or len(number) > 3
    symbol = f"${{{variable}[0:2]@}}" if "." in number else f"${{{variable}}}"
    return atom("VERSION_" + order, symbol, number) if variable and is_plain else unknown()


def _closing(text: str) -> int:
    depth = 0
    for at, character in enumerate(text):
        depth += (character in "({") - (character in ")}")
        if not depth:
            return at
    return len(text)


def _narrowed(parts: list[Item | Text], where: Condition) -> list[Item | Text]:
    kept = (part._replace(condition=and_(part.condition, where)) for part in parts)
    return [part for part in kept if part.condition is not NEVER]


def _concatenated(left: list[Item], right: list[Item]) -> list[Item]:
    """Join the last word of one text to the first of the next. Either may have alternatives."""
    last = max((at for at, item in enumerate(left) if item.condition is ALWAYS), default=0)
    first = next((at + 1 for at, item in enumerate(right) if item.condition is ALWAYS), len(right))
    if not 0 < (len(left) - last) * first <= _MAX_PAIRS:
        return left + right
    middle = (
        Item(
            one.text + other.text,
            and_(one.condition, other.condition),
            one.origins[:4] + other.origins,
        )
        for one, other in product(left[last:], right[:first])
    )
    return [*left[:last], *middle, *right[first:]]


def _is_filled(items: list[Item]) -> Condition:
    tests = (atom("DEFINED", item.text) if item.text[:2] == "${" else ALWAYS for item in items)
    return or_(*(and_(i.condition, test) for i, test in zip(items, tests, strict=True) if i.text))


def _substituted(old: str, new: str, items: list[Item]) -> list[Item]:
    stems = ((item, stem_of(old, item.text)) for item in items)
    return [item._replace(text=new.replace("%", stem)) if stem else item for item, stem in stems]


def _filtered(patterns: list[Item], items: list[Item], keeps: bool) -> list[Item]:
    vague = [and_(p.condition, unknown()) for p in patterns if not is_known(p.text)]
    found = []
    for item in items:
        fits = or_(*vague, *(p.condition for p in patterns if stem_of(p.text, item.text)))
        fits = unknown() if not is_known(item.text) else fits
        found += under(fits if keeps else not_(fits), [item])
    return found
