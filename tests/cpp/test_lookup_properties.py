"""In random scopes, the model finds the same `x` as g++. Each `x` has a type of its own."""

import itertools
import random
import subprocess

import pytest

USE = "/*?*/x"


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = itertools.count(1)
        self.namespaces = []
        self.classes = []

    def maybe(self, text, chance=0.4):
        return text if self.random.random() < chance else ""

    def variable(self):
        return f"Tag<{next(self.numbers)}> x"

    def use(self):
        scope = self.random.choice([*self.namespaces, *self.classes, ""])
        return f"CHECK({self.maybe(f'{scope}::', 0.3)}{USE});\n"

    def using(self):
        return f"using namespace {self.random.choice(self.namespaces)};\n"

    def block(self, depth):
        heads = ["", f"for ({self.variable()};;)", f"if ({self.variable()} = 0)"]
        inner = f"{self.random.choice(heads)} {{ {self.block(depth - 1)} }}" if depth else ""
        using = self.maybe(self.using()) if self.namespaces else ""
        own = self.maybe(f"{{ {self.use()} {self.variable()}; {self.use()} }}")
        return f"{self.use()} {using} {own} {inner} {self.use()}"

    def function(self, name):
        return f"void {name}({self.maybe(self.variable(), 0.2)}) {{ {self.block(2)} }}\n"

    def class_(self, path):
        name = f"C{next(self.numbers)}"
        base = self.maybe(f": {self.random.choice(self.classes)}", 0.6) if self.classes else ""
        member = self.maybe(f"static {self.variable()};")
        inherited = f": {self.random.choice(self.classes)}" if self.classes else ""
        inner = f"struct In{name} {inherited} {{ void h() {{ CHECK({USE});\n }} }};"
        text = f"struct {name} {base} {{ {self.function('f')} void g(); {member} {inner} }};\n"
        self.classes += [f"{path}::{name}"] * bool(member or base)
        return f"{text} void {name}::g() {{ {self.block(0)} }}\n"

    def namespace(self, path, depth):
        parts = [self.maybe(f"{self.variable()};\n", 0.6), self.class_(path)]
        parts += [self.maybe(self.using()) if self.namespaces else ""]
        for _ in range(2 if depth else 0):
            name = f"n{next(self.numbers)}"
            parts.append(f"namespace {name} {{ {self.namespace(f'{path}::{name}', depth - 1)} }}")
            self.namespaces.append(f"{path}::{name}")
        return "".join(parts) + self.function("f")


@pytest.mark.parametrize("seed", range(3))
def test_lookup_agrees_with_the_compiler(project, model, seed):
    head = "template <int> struct Tag { Tag(int = 0); operator bool(); };\nTag<0> x;\n"
    text = f"{head}namespace top {{ {Generator(seed).namespace('::top', 2)} }}\n"
    cpp, *uses = model(text)
    types = [cpp.type_of(use.qualified) for use in uses]
    assert sum(map(bool, types)) > len(types) * 0.6
    # The compiler must accept each answer, and find no single `x` where the model gave none.
    first, *rest = text.split("CHECK(")
    pairs = zip(types, rest, strict=True)
    program = first + "".join(f"CHECK({type_ or 'void'}, {piece}" for type_, piece in pairs)
    macro = "-DCHECK(type, name)=static_assert(__is_same(type, decltype(name)))"
    project.write({"b.cc": program})
    command = ["g++", "-std=c++17", "-fsyntax-only", "-ftrack-macro-expansion=0", macro, "b.cc"]
    errors = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    failing = {int(line.split(":")[1]) for line in errors.splitlines() if ": error: " in line}
    lost = ("is ambiguous", "is not a member")
    unfound = {int(e.split(":")[1]) for e in errors.splitlines() if any(w in e for w in lost)}
    lines = enumerate(program.splitlines(), 1)
    assert failing == unfound == {number for number, line in lines if "CHECK(void" in line}
