"""`parallel_map`: the one way in which work is shared among cores."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")

Progress = Callable[[int, int], None]

# The seconds of work that repay starting workers. A spawned one imports everything again.
WORTH_WORKERS = 0.1 if sys.platform == "linux" else 2.0
_MOST_WORKERS = 64

# Whether every core is in use, so that a call inside another starts no more workers.
_is_busy = False


def job_count(jobs: int | None) -> int:
    """Return how many processes may work at once: `--jobs`, or else one for each core."""
    affinity = getattr(os, "sched_getaffinity", None)
    return min(jobs or (len(affinity(0)) if affinity else os.cpu_count()) or 1, _MOST_WORKERS)


def parallel_map(
    function: Callable[[S, T], R],
    shared: S,
    items: Sequence[T],
    jobs: int | None,
    progress: Progress | None = None,
    *,
    threads: bool = False,
    eager: bool = False,
) -> list[R]:
    """`[function(shared, item) for item in items]`, on up to `jobs` cores.

    This process works too. Others start once the first items show that the rest will be slow, or
    at once if the call is `eager`. Each takes a run of neighbours, so put items side by side if
    they need the same index.

    `function` must stand at the top of a module, all values must pickle, and the other processes'
    changes to `shared` are lost. Pass `threads` for work that waits for another program.
    """
    results: dict[int, R] = {}

    def show(done: int) -> None:
        if progress and not is_nested:
            progress(done, len(items))

    def take(first: Iterator[R]) -> None:
        for index, result in enumerate(first):
            results[index] = result
            show(len(results))

    is_nested = _is_busy
    workers = 1 if is_nested else job_count(jobs)
    if workers > 1 and threads:
        take(_in_threads(function, shared, items, workers))
    elif workers > 1 and not eager:
        take(_while_quick(function, shared, items))
    if (workers := min(workers, len(items) - len(results))) > 1:
        _in_processes(function, shared, items, workers, results, show)
    # If a worker has failed, its items are done here, and so the cause is met here.
    for index, item in enumerate(items):
        if index not in results:
            results[index] = function(shared, item)
            show(len(results))
    return [results[index] for index in range(len(items))]


def _in_threads(
    function: Callable[[S, T], R], shared: S, items: Sequence[T], workers: int
) -> Iterator[R]:
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(workers)
    try:
        yield from pool.map(lambda item: function(shared, item), items)
    finally:
        # A thread must finish before its scratch files go.
        pool.shutdown(cancel_futures=True)


def _while_quick(function: Callable[[S, T], R], shared: S, items: Sequence[T]) -> Iterator[R]:
    """Work in this process. The slowest item is not counted, since it often builds an index."""
    spent = slowest = 0.0
    for done, item in enumerate(items, 1):
        start = time.perf_counter()
        yield function(shared, item)
        took = time.perf_counter() - start
        spent, slowest = spent + took, max(slowest, took)
        if (spent - slowest) / done * (len(items) - done) > WORTH_WORKERS:
            return


def _in_processes(
    function: Callable[[S, T], R],
    shared: S,
    items: Sequence[T],
    workers: int,
    results: dict[int, R],
    show: Callable[[int], None],
) -> None:
    """Add to `results`, which has those of the first few items."""
    import multiprocessing
    import threading

    global _is_busy
    # A fork inherits every index that is built so far, but is safe only without other threads.
    forks = sys.platform == "linux" and threading.active_count() == 1
    method = os.environ.get("CUDNNCOMPAT_START_METHOD") or ("fork" if forks else "spawn")
    context: Any = multiprocessing.get_context(method)
    starts = [max(len(items) * n // workers, len(results) + n) for n in range(workers)]
    taken = context.RawArray("B", [n in results or n in starts for n in range(len(items))])
    _is_busy, pipes = True, []
    try:
        with ExitStack() as stack:
            for start in starts[1:]:
                ours, theirs = map(stack.enter_context, context.Pipe(duplex=False))
                task = function, shared, items, taken, start, theirs
                worker = context.Process(target=_work, args=task)
                worker.start()
                stack.callback(worker.join)
                # A worker writes nothing, so it can simply be ended.
                stack.callback(worker.kill)
                theirs.close()
                pipes.append(ours)
            for index in _turns(taken, starts[0]):
                results[index] = function(shared, items[index])
                show(bytes(taken).count(1))
            for pipe in pipes:
                with suppress(EOFError, OSError):
                    results.update(pipe.recv())
            show(len(results))
    finally:
        _is_busy = False


def _turns(taken: Any, index: int) -> Iterator[int]:
    """Yield the items that one process takes, and mark them in the shared array `taken`.

    At the end of its run, it goes to the middle of the longest one that is left. Two processes may
    take an item in the same instant, which only costs time.
    """
    while True:
        yield index
        index += 1
        if index == len(taken) or taken[index]:
            marks = bytes(taken)
            if not (longest := max(marks.split(b"\1"))):
                return
            index = marks.find(longest) + len(longest) // 2
        taken[index] = 1


def _work(
    function: Callable[[S, T], R],
    shared: S,
    items: Sequence[T],
    taken: Any,
    start: int,
    pipe: "Connection[Any, Any]",
) -> None:
    import signal
    import threading

    global _is_busy
    _is_busy = True
    # Ctrl-C reaches every process.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    results = {}
    with suppress(Exception):
        for index in _turns(taken, start):
            results[index] = function(shared, items[index])
    pipe.send(results)


def _end_with_parent() -> None:
    import multiprocessing
    import signal

    if parent := multiprocessing.parent_process():
        parent.join()
        signal.raise_signal(signal.SIGTERM)
