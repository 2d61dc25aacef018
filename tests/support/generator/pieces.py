"""Random pieces for the projects that `command_judge` judges."""

import sys
from typing import NamedTuple

from .model import Scenario

CMAKE = "cmake_minimum_required(VERSION 3.20)\nproject(demo LANGUAGES CXX)\n"


class Library(NamedTuple):
    """A library, its supported `floor`, and values of `macro` that are `dropped` or `current`."""

    name: str
    header: str
    macro: str
    floor: str
    dropped: tuple[int, ...]
    current: int

    @property
    def configuration(self):
        hip = "hip = false\n" * (self.name == "cuda")
        return f'[{self.name}]\nversions = "{self.floor}"\n{hip}'

    @property
    def include(self):
        return f"#include <{self.header}>\n"


CUDNN = Library("cudnn", "cudnn.h", "CUDNN_VERSION", "8", (6021, 7000, 7605), 8907)
CUDA = Library("cuda", "cuda_runtime.h", "CUDART_VERSION", "12", (10010, 11020, 11080), 12040)


def word(random):
    return random.choice(("pool", "glow", "tiles", "ledger", "plan", "lanes", "scale"))


def branches(random, macro, edges):
    """A version test whose branches declare different things, in one of several spellings."""
    edge, name = random.choice(edges), word(random)
    new, old = f"enum {{ k_{name} = 32 }};\n", f"enum {{ k_{name} = 1 }};\n"
    return random.choice(
        (
            f"#if {macro} >= {edge}\n{new}#else\n{old}#endif\n",
            f"#if {macro} < {edge}\n{old}#else\n{new}#endif\n",
            f"#if {edge} <= {macro}\n{new}#endif\n",
            f"#if !({macro} > {edge - 1})\n{old}#endif\n",
            f"#ifdef DEMO_TINY\n#elif {macro} >= {edge}\n{new}#else\n{old}#endif\n",
        )
    )


def guarded(random, text):
    guard = f"DEMO_{random.randrange(1000)}_H"
    forms = text, f"#pragma once\n{text}", f"#ifndef {guard}\n#define {guard}\n{text}#endif\n"
    return random.choice(forms)


def preprocess(path, *flags):
    """The command that prints a file's tokens. The libraries' headers are in `$SYSTEM`."""
    return ("g++", "-E", "-P", "-w", "-I.", "-I$SYSTEM", "-x", "c++", *flags, path)


def python(code):
    return (sys.executable, "-BS", "-c", code)


def cmake(script, *flags):
    return ("cmake", *flags, "-P", script)


def scenario(random, seed, forms):
    """Draw one of some functions, each of which returns the other fields of a `Scenario`."""
    form = random.choice(forms)
    return Scenario(seed, form.__name__, *form(random))
