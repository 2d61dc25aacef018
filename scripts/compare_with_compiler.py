"""Compares the `api` rules with a compiler that has real headers.

    python scripts/compare_with_compiler.py TREE HEADERS SOURCE... -- COMPILER FLAGS...

For the version in HEADERS, the library's names that the compiler calls undeclared in the SOURCEs
must be those that `check` reports in the files that it read. -D flags go to both. The status is 1
if they differ.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import cudnncompat
from cudnncompat.commands.api_table.extend import version_in
from cudnncompat.packs.loader import builtin

UNDECLARED = re.compile(
    r"error: '(?:::)?(\w+)' (?:was not declared|does not name a type|has not been declared)"
    r"|error: there are no arguments to '(\w+)' that depend"
)


def undeclared(command: list[str], source: str, prefix: str) -> tuple[set[str], set[str]]:
    """The library's names that one compilation lacks, and the files that it reads."""
    flags = ["-fsyntax-only", "-fmax-errors=0", "-w", "-H", "-x", "c++", source]
    environment = {**os.environ, "LC_ALL": "C"}
    text = subprocess.run(
        [*command, *flags], capture_output=True, text=True, env=environment
    ).stderr
    if fatal := re.search(r".*fatal error.*", text):
        sys.exit(fatal[0])
    names = {"".join(each) for each in UNDECLARED.findall(text)}
    files = {os.path.relpath(each) for each in (source, *re.findall(r"(?m)^\.+ (.*)", text))}
    return {each for each in names if each.lower().startswith(prefix)}, files


def main(arguments: list[str]) -> int:
    if "--" not in arguments[3:-1]:
        sys.exit(__doc__)
    cut = arguments.index("--")
    (tree, headers, *sources), command = arguments[:cut], arguments[cut + 1 :]
    pack = builtin("cudnn")
    release = version_in(pack, [Path(headers)], headers)
    version = ".".join(map(str, release))
    command.append(f"-I{os.path.abspath(headers)}")
    os.chdir(tree)
    results = [undeclared(command, each, pack.name) for each in sources]
    theirs = {name for names, _ in results for name in names}
    files = {path for _, paths in results for path in paths if not path.startswith("..")}
    defines = [each[2:] for each in command if each.startswith("-D")]
    options = cudnncompat.Options(
        support={pack.name: f"=={version}"}, select=["api"], defines=defines
    )
    ours = {each.symbol for each in cudnncompat.check(sorted(files), options).findings}
    print(
        f"{pack.title} {version}: the compiler lacks {len(theirs)} names, check reports {len(ours)}"
    )
    for who, names in (("the compiler", theirs - ours), ("check", ours - theirs)):
        if names:
            print(f"  only {who}: {', '.join(sorted(names))}")
    return int(theirs != ours)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
