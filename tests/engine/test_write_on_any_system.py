"""The all-or-nothing write, tried in ways that need no `fork`, so that Windows can run them."""

import os
import subprocess
import sys
from itertools import count

import pytest

from tests.engine.test_whole_or_nothing import FIX, NEW, OLD, contents, journals

# Ends the process as a kill would, just before it writes to b.cc.
KILLED = """
import os
from cudnncompat.__main__ import main
from cudnncompat.engine import write

put = write._put
write._put = lambda *given: os._exit(9) if given[2].endswith("b.cc") else put(*given)
main()
"""


@pytest.mark.parametrize("fault", [OSError(28, "No space"), KeyboardInterrupt()], ids=repr)
def test_a_failure_at_any_flush_leaves_the_old_files(project, monkeypatch, fault):
    fsync = os.fsync
    for step in count():
        calls = count()

        def faulty(handle, step=step, calls=calls):
            if next(calls) == step:
                raise fault
            fsync(handle)

        monkeypatch.setattr(os, "fsync", faulty)
        if project.write(OLD).run(*FIX).exit_code == 0:
            break
        assert (contents(project), journals()) == (OLD, []), step
    assert step > len(OLD)
    assert (contents(project), journals()) == (NEW, [])


def test_the_run_after_a_kill_recovers(project):
    project.write(OLD)
    killed = subprocess.run([sys.executable, "-c", KILLED, *FIX], input=b"", capture_output=True)
    assert (killed.returncode, contents(project)) == (9, OLD | {"a.h": NEW["a.h"]})
    assert "a fix stopped while writing" in project.run("check").stderr
    assert "was undone" in project.run("fix", "--select", "api").stderr
    assert (contents(project), journals()) == (OLD, [])
