"""Tries the fixes on generated projects: python -m tests.support.generator FIRST COUNT"""

import argparse
import gc
import sys
from collections import Counter
from pathlib import Path

from .command_judge import write
from .trial import KINDS, describe, generate, trial

BATCH = 100

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("first", type=int, help="the first seed")
parser.add_argument("count", type=int, nargs="?", default=1, help="how many projects")
parser.add_argument("--kind", choices=KINDS, help="only projects of this kind")
parser.add_argument("--brief", action="store_true", help="print one line for each fault")
parser.add_argument("--write", type=Path, help="save the first project in this folder, and stop")
arguments = parser.parse_args()
if arguments.write:
    write(arguments.write, generate(arguments.first, arguments.kind).files)
    sys.exit()

gc.set_threshold(200_000, 50, 100)
seeds, totals = range(arguments.first, arguments.first + arguments.count), Counter()
for start in range(0, len(seeds), BATCH):
    faults, stages = trial(seeds[start : start + BATCH], arguments.kind)
    totals.update(stages, faults=len(faults))
    for text in map(describe, faults):
        print(text.partition("\n")[0] if arguments.brief else text, flush=True)
print(
    f"{totals['before']} projects; fix changed {totals['fix']}, and --unsafe changed "
    f"{totals['unsafe']} further; {totals['faults']} with a fault"
)
sys.exit(bool(totals["faults"]))
