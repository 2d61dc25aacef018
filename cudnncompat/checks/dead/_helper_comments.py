"""The part of `dead-helper` about comments that only explain code which has gone."""

import re
from collections.abc import Iterator

from cudnncompat.analysis.spellings import dropped, mentions_in, still_matters
from cudnncompat.checks._cpp_files import text_of
from cudnncompat.checks.rule import File, Problem
from cudnncompat.edit import Patch
from cudnncompat.preprocessor.tree import Tree
from cudnncompat.rewrite.layout import Span
from cudnncompat.rewrite.prose import paragraphs
from cudnncompat.text import words_in

_SENTENCE_END = re.compile(r"[.!?;]\s|\n[\s/*]*\n")
_BARE_VERSION = re.compile(r"(?s)\bversion\b.*\b\d+\.\d")
_NAMES_A_FUNCTION = re.compile(rb"(\w+)\(\)")
_RESTATES_A_TEST = re.compile(
    rb"(?i)\b(?:enabled?|used?|compiled?)\b[\w ]{0,12} only\b|\bonly[\s/*]+(?:enable|use|compile)"
)


def problems(file: File) -> Iterator[Problem]:
    """Yield the comments of which each sentence is about old versions, and whose subject is gone.

    That subject is the `#if` above it, as in "Enable this only for CUDA 11", or some functions.
    """
    tree, old = file.tree, file.context.project.original.readable_tree(file.path)
    for start, end in paragraphs(tree) if old else ():
        comment = tree.data[start:end]
        is_orphan = old and (_lost_its_test(old, tree, (start, end)) or _lost(old, tree, comment))
        if is_orphan and _is_all_history(file, comment.decode("latin-1")):
            removal = file.shared(text_of).remove_lines(start, end)
            patch = Patch("remove the comment", (removal,), False)
            yield Problem(start, end, "this comment is about code that has gone", patch)


def _lost_its_test(old: Tree, new: Tree, span: Span) -> bool:
    """Whether a comment says when a branch is compiled, and no longer opens one."""
    comment = new.data[slice(*span)]
    if not _RESTATES_A_TEST.search(comment) or old.data.count(comment) != 1:
        return False
    return _opens_a_branch(old, old.data.index(comment)) and not _opens_a_branch(new, span[0])


def _opens_a_branch(tree: Tree, at: int) -> bool:
    arm = tree.arm_at(at)
    return bool(arm and not tree.data[arm.directive.end : at].strip())


def _lost(old: Tree, new: Tree, comment: bytes) -> bool:
    """Whether a comment names functions, as in `erf()`, and the file has lost them all."""
    names = words_in(b" ".join(_NAMES_A_FUNCTION.findall(comment)))
    was_there = bool(names) and names <= words_in(old.without_text)
    return was_there and names.isdisjoint(words_in(new.without_text))


def _is_all_history(file: File, comment: str) -> bool:
    policy = file.context.settings.policy
    for sentence in filter(
        None, (part.strip("/* \t\r\n") for part in _SENTENCE_END.split(comment))
    ):
        found = list(mentions_in(policy, sentence))
        is_dated = found or _BARE_VERSION.search(sentence)
        if not is_dated or any(not dropped(*each) or still_matters(*each) for each in found):
            return False
    return True
