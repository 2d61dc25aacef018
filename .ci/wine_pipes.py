"""Lets a process pool run under Wine, where an empty message through a pipe never arrives."""

import sys

if sys.platform == "win32":
    from concurrent.futures.process import _ThreadWakeup

    def wakeup(self):
        if not self._closed:
            self._writer.send_bytes(b"\0")

    _ThreadWakeup.wakeup = wakeup
