"""The diff of a file's edits."""

from cudnncompat.edit import Splice
from cudnncompat.engine.diff import Rewrite
from cudnncompat.source import Source


def test_a_line_is_unchanged_by_lines_that_are_added_before_its_end():
    rewrite = Rewrite(Source(b"one\ntwo\n"))
    rewrite.apply([Splice(3, 3, b"\nnew")], 1)
    assert rewrite.diff("a").endswith(b"@@ -1,2 +1,3 @@\n one\n+new\n two\n")
