"""Runs the command in a forked process, with a fault at one step of its writing."""

import os
import sys

from cudnncompat.__main__ import main

_STEPS = ("fsync", "replace", "rename", "unlink", "rmdir", "truncate")


def run_with_fault(arguments, step, fault):
    """Raise or signal `fault` before the call number `step` that changes the disk.

    Return whether the run got that far.
    """
    reader, writer = os.pipe()
    if child := os.fork():
        os.close(writer)
        os.waitpid(child, 0)
        with open(reader, "rb") as stream:
            return bool(stream.read())
    calls = 0

    def faulty(function):
        def call(*args, **kwargs):
            nonlocal calls
            calls += 1
            if calls == step + 1:
                os.write(writer, b"reached")
                if isinstance(fault, Exception):
                    raise fault
                os.kill(os.getpid(), fault)
            return function(*args, **kwargs)

        return call

    try:
        for name in _STEPS:
            setattr(os, name, faulty(getattr(os, name)))
        sys.argv = ["cudnncompat", *arguments]
        with open(os.devnull, "w") as sys.stdout:
            sys.stderr = sys.stdout
            main()
    finally:
        os._exit(0)
