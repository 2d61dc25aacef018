"""Says how much the compilers could judge, so that silence is not taken for an all-clear."""

from collections import Counter
from collections.abc import Sequence

from cudnncompat.compilers.verdicts import Verdict
from cudnncompat.project.paths import display

_MOST_CAUSES = 3


def summary(verdicts: Sequence[Verdict], cwd: str) -> list[str]:
    """Return a line of counts, and a line for each of the commonest causes of a gap."""
    counts = Counter[str](verdict.extent for verdict in verdicts)
    # A unit that uses fewer libraries has the same releases under a shorter label.
    labels = dict.fromkeys(label for verdict in verdicts for label in verdict.answers)
    names = [one for one in labels if not any(other.startswith(one + ", ") for other in labels)]
    used = f", with {'; '.join(names)}" if names else ""
    lines = [
        f"compiled {units(counts['whole'])} whole, {counts['in part']:,} in part and "
        f"{counts['not at all']:,} not at all{used}"
    ]
    gaps = Counter(verdict.cause for verdict in verdicts if verdict.cause)
    for cause, count in gaps.most_common(_MOST_CAUSES):
        first = next(verdict for verdict in verdicts if verdict.cause == cause)
        more = f" and {units(count - 1, 'other ')}" if count > 1 else ""
        example = f" ({first.example})" if first.example else ""
        lines.append(f"not judged whole: {display(first.unit, cwd)}{more}: {cause}{example}")
    return lines


def units(count: int, kind: str = "") -> str:
    return f"{count:,} {kind}unit{'s' * (count != 1)}"


def named(labels: Sequence[str], among: Sequence[str]) -> str:
    """Join toolchains' labels, less the releases that all of those `among` them share."""
    parts = [label.split(", ") for label in among]
    shared = set(parts[0]).intersection(*parts) if parts[1:] else set()
    short = ([part for part in label.split(", ") if part not in shared] for label in labels)
    return ", ".join(" + ".join(own) or label for own, label in zip(short, labels, strict=True))
