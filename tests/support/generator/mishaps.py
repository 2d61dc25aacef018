"""Projects whose fix spans files, and something that goes wrong while it is written."""

import errno
import signal

from .model import Mishap, Scenario
from .pieces import CUDA, CUDNN, preprocess, word

FAULTS = {
    "read_only": None,
    "full_disk": OSError(errno.ENOSPC, "No space left on device"),
    "signal": signal.SIGTERM,
    "kill": getattr(signal, "SIGKILL", None),
    "hard_link": None,
    "attribute": None,
}


def project(random, seed):
    """A flag that a header defines under a version test, and the units that test it."""
    library, flag = random.choice((CUDA, CUDNN)), f"DEMO_{word(random).upper()}"
    header = f"{word(random)}.h"
    test = f"{library.macro} >= {random.choice(library.dropped)}"
    files = {header: f"{library.include}#if {test}\n#define {flag} 1\n#endif\n"}
    for index in range(random.randint(1, 4)):
        asks = random.choice((f"#ifdef {flag}", f"#if {flag}", f"#if defined({flag})"))
        text = (
            f'#include "{header}"\n{asks}\nint n{index} = 32;\n#else\nint n{index} = 1;\n#endif\n'
        )
        files[f"{word(random)}{index}.cc"] = text
    commands = [preprocess(name) for name in files if name != header]
    form = random.choice(list(FAULTS))
    step = random.randrange(3 * len(files) + 6)
    mishap = Mishap(random.choice(list(files)), FAULTS[form], step)
    files["cudnncompat.toml"] = library.configuration
    return Scenario(seed, form, files, commands, (), mishap)
