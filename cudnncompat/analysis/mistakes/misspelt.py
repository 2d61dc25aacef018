"""Names in conditions that were meant for a version macro, and that nothing defines."""

from collections.abc import Iterator
from typing import NamedTuple

from cudnncompat.memo import memoized
from cudnncompat.packs.loader import Packs
from cudnncompat.preprocessor.tokens import Words, is_name
from cudnncompat.reach.project_model import ProjectModel


class Misspelling(NamedTuple):
    """The name at index `token` of a condition, with advice on what to write."""

    token: int
    name: str
    advice: str


def misspellings(model: ProjectModel, words: Words) -> Iterator[Misspelling]:
    """The misspelt names in a condition, and the function-like macros without arguments."""
    for index, word in enumerate(words):
        if is_name(word) and (advice := advice_for(model, word)):
            yield Misspelling(index, word, advice)
        elif (header := model.header_of.get(word)) and header.macros[word].parameters:
            is_used_well = "defined" in words[max(index - 2, 0) : index] or (
                words[index + 1 : index + 2] == ("(",)
            )
            if not is_used_well and word not in model.project.macros:
                whole = (m for m in header.macros.values() if m.part is None and not m.parameters)
                other = next((f"; the version is {macro.name}" for macro in whole), "")
                yield Misspelling(index, word, f"it takes arguments{other}")


@memoized
def advice_for(model: ProjectModel, name: str) -> str | None:
    """What to write, if a name is a typo for a version macro, or one that headers undefine."""
    if name == "defined" or name in model.header_of:
        return None
    packs, bare = model.settings.packs, name.strip("_").upper()
    near = [m for end in (bare[-1:], bare[:1]) for m in _by_shape(packs).get((len(bare), end), ())]
    hidden = (pack.hidden_macros[name] for pack in packs.all() if name in pack.hidden_macros)
    typos = (f"did you mean {macro}?" for macro in near if _is_typo(name, macro))
    advice = next(hidden, None) or (None if name in near else next(typos, None))
    is_undefined = advice and name not in model.project.macros and not is_passed(model, name)
    return advice if is_undefined else None


def is_passed(model: ProjectModel, name: str) -> bool:
    """Whether the user, or the compilation database, says that the build sets a macro."""
    return name in model.settings.defines or name in _passed(model)


@memoized
def _passed(model: ProjectModel) -> set[str]:
    words = {word for command in model.project.commands for word in command.arguments}
    return {word.removeprefix("-D").removeprefix("/D").partition("=")[0] for word in words}


@memoized
def _by_shape(packs: Packs) -> dict[tuple[int, str], list[str]]:
    """The version macros, by each length and each first or last letter that a typo can have."""
    found: dict[tuple[int, str], list[str]] = {}
    for name in (name for pack in packs.all() for name in pack.macros):
        bare = name.strip("_").upper()
        for length in range(len(bare) - 1, len(bare) + 2):
            for end in {bare[:1], bare[-1:]}:
                found.setdefault((length, end), []).append(name)
    return found


def _is_typo(name: str, macro: str) -> bool:
    one, other = name.strip("_").upper(), macro.strip("_").upper()
    if one == other:
        # Builds often pass a compiler's macro to host code under the name without underscores.
        return name != macro and not (macro.endswith("__") and name == one)
    if not _is_one_edit(one, other) or any(map(str.isdigit, set(one) - set(other))):
        return False
    # With another letter in its first word, it belongs to another library: RCCL, ZIP.
    start = other.partition("_")[0]
    same_letters = set(one.partition("_")[0]) == set(start)
    dropped = len(start) > 5 and len(one) < len(other)
    return same_letters or dropped or one.replace("_", "") == other.replace("_", "")


def _is_one_edit(one: str, other: str) -> bool:
    pairs = enumerate(zip(one, other, strict=False))
    same = next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))
    one, other = one[same:], other[same:]
    swapped = one[1::-1] + one[2:] == other
    return swapped or one[1:] == other[1:] or one[1:] == other or one == other[1:]
