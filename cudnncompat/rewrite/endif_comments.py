"""Keeps true the `#else` and `#endif` comments that repeat a condition. Prose is never touched."""

import re
from collections.abc import Mapping, Sequence

from cudnncompat.edit import Splice
from cudnncompat.preprocessor.lexer import SPLICE
from cudnncompat.preprocessor.macros import arguments_of
from cudnncompat.preprocessor.tokens import Token, Words, is_name, texts, tokenize
from cudnncompat.preprocessor.tree import Arm, Chain, Directive, Tree

_LEAD = re.compile(rb"/[/*][/*]?\s*(?:(?:#\s*|end\s*|end of )?(?:el)?if(n?def)?\b\s*)?")
_WORDS = ("defined", "and", "or", "not")


def update_comments(
    tree: Tree, chain: Chain, arms: Sequence[Arm], conditions: Mapping[Arm, bytes | None]
) -> list[Splice]:
    """The splices that update the comments of a chain in which `arms` remain.

    `conditions` has the arms that keep a test, each with its new text if that changed.
    """
    lines = [arm.directive for arm in arms if arm.directive.name == "else"] + [chain.endif]
    splices = []
    for directive in lines:
        for comment in directive.comments:
            if splice := _update(tree, chain, directive, comment, conditions):
                splices.append(splice)
    return splices


def _plain(tree: Tree, arm: Arm, text: bytes | None) -> bytes:
    """A condition on one line, fit to stand inside a comment."""
    if arm.directive.name.endswith("def"):
        return "".join(arm.directive.condition).encode("latin-1")
    if text is None:
        text = tree.data[slice(*arm.directive.span)]
    text = re.sub(rb"(?s)/\*.*?\*/", b" ", re.sub(SPLICE, b"", text))
    return b" ".join(text.split()).replace(b"*/", b"* /")


def _update(
    tree: Tree,
    chain: Chain,
    directive: Directive,
    comment: Token,
    conditions: Mapping[Arm, bytes | None],
) -> Splice | None:
    data = tree.data
    lead = _LEAD.match(data, comment.start, comment.end)
    if not lead:
        return None
    end = comment.end - 2 if comment.text.startswith("/*") else comment.end
    tokens = tokenize(data, lead.end(), max(end, lead.end()))
    said = tuple(token.text for token in tokens)
    names = {word for word in said if is_name(word) and word not in _WORDS}
    if not names or not names <= chain.names:
        return None
    # The arm that it repeats: word for word if there is one, else the first with all its names.
    bare = _unwrapped(said)
    exact = [a for a in chain.arms if _unwrapped(a.directive.condition)[0] == bare[0]]
    repeated = next(iter(exact), None) or next(
        (a for a in (*conditions, *chain.arms) if names <= a.directive.names), None
    )
    if not repeated or (repeated in conditions and conditions[repeated] is None):
        return None
    arm = repeated if repeated in conditions else next(iter(conditions))
    new = _plain(tree, arm, conditions[arm])
    if not exact and repeated in conditions and _still_holds(said, new):
        return None
    first, last = tokens[0].start, tokens[-1].end
    if exact and not lead[1]:
        own = repeated.directive.condition
        for index in range(len(said) - len(own) + 1):
            if said[index : index + len(own)] == own:
                negated = said[:index] == ("!",)
                text = b"(%s)" % new if negated and not _is_primary(new) else new
                return Splice(tokens[index].start, tokens[index + len(own) - 1].end, text)
    opposite = bare[1] != _unwrapped(repeated.directive.condition)[1] if exact else False
    if opposite or (not exact and directive.name == "else"):
        new = b"!" + (new if _is_primary(new) else b"(%s)" % new)
    return Splice(lead.start(1) if lead[1] else first, last, b" " + new if lead[1] else new)


def _still_holds(said: Words, new: bytes) -> bool:
    """Whether a loose repetition names nothing that the condition has lost."""
    left = set(texts(new))
    return all(word in left for word in said if word[0].isalnum() or word[0] == "_")


def _is_primary(text: bytes) -> bool:
    """Whether `!` can stand before a condition: a word, `defined(NAME)` or one in parentheses."""
    tokens = texts(text)
    return len(tokens) == 1 or _is_enclosed(tokens[tokens[:1] == ("defined",) :])


def _is_enclosed(tokens: Words) -> bool:
    return tokens[-1:] == (")",) and arguments_of((*tokens, ")"), 0)[1] == len(tokens)


def _unwrapped(tokens: Words) -> tuple[Words, bool]:
    """Without the parentheses and `!` around the whole, and whether that negated it."""
    negated = False
    while _is_enclosed(tokens[(start := tokens[:1] == ("!",)) :]):
        tokens, negated = tokens[start + 1 : -1], negated ^ start
    return tokens, negated
