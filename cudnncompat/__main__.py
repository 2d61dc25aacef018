"""The `cudnncompat` command, and `python -m cudnncompat`."""

import gc
import io
import os
import signal
import sys

from cudnncompat.cli import cli


def main() -> None:
    # A run builds large tables once and frees almost nothing, so collecting is wasted.
    gc.set_threshold(1_000_000, 10, 100)
    # As an exception, a request to stop undoes a half-written fix on its way out.
    for name in ("SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK"):
        if (stop := getattr(signal, name, None)) and signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, lambda number, _: sys.exit(128 + number))
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name) or open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
        setattr(sys, name, stream)
    try:
        cli(prog_name="cudnncompat")
    finally:
        # Otherwise the exit walks all those tables, and frees them piece by piece.
        gc.freeze()


if __name__ == "__main__":
    main()
