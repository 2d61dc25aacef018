"""`cudnncompat explain`."""

from textwrap import fill, indent

import click

from cudnncompat.checks import registry
from cudnncompat.checks.rule import Rule
from cudnncompat.cli import console


@click.command("explain")
@click.argument("rule", required=False)
def command(rule: str | None) -> None:
    """Explain a rule, with an example, or list the rules."""
    if rule and rule.lower() not in registry.groups():
        console.emit(_page(registry.get(rule.lower())))
        return
    names = [name for name in registry.names() if name.startswith((rule or "").lower())]
    for listed in map(registry.get, names):
        opt_in = " (opt-in)" if listed.opt_in else ""
        console.emit(f"{listed.name:{max(map(len, names))}}  {listed.summary}{opt_in}\n")


def _page(rule: Rule) -> str:
    example = rule.example
    parts = [
        f"{rule.name}: {rule.summary}",
        *(fill(" ".join(text.split()), 80) for text in rule.explanation.strip().split("\n\n")),
        f"Fix: {rule.fix or 'none'}." + (" Off unless selected by name." if rule.opt_in else ""),
        f"Example, with {example.arguments}:" if example.arguments else "Example:",
        indent(example.before.rstrip(), "    "),
        *(f"with {k}\n\n{indent(v.rstrip(), '    ')}" for k, v in example.beside.items() if v),
    ]
    if example.after is not None:
        parts += ["becomes", indent(example.after.rstrip(), "    ")]
    return "\n\n".join(parts) + "\n"
