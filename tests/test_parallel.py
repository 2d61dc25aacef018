import os

import pytest

from cudnncompat.parallel import parallel_map


def _with_process(_, item):
    return item, os.getpid()


def _die_in_a_worker(parent, item):
    if os.getpid() != parent:
        os._exit(1)
    return item


def _refuse_the_last(last, item):
    if item == last:
        raise ValueError(item)
    return item


def _nested(_, item):
    return {pid for _, pid in parallel_map(_with_process, None, range(4), 2, eager=True)}


@pytest.mark.parametrize(("count", "jobs"), [(2, 2), (3, 5), (200, 3)])
def test_results_keep_their_order_and_every_process_has_a_share(count, jobs):
    shown = []
    found = parallel_map(
        _with_process, None, range(count), jobs, lambda *pair: shown.append(pair), eager=True
    )
    assert [item for item, _ in found] == list(range(count))
    assert found[0][1] == os.getpid()
    assert len({pid for _, pid in found}) == min(count, jobs)
    assert shown[-1] == (count, count)


def test_work_whose_process_dies_is_done_again():
    assert parallel_map(_die_in_a_worker, os.getpid(), range(4), 2, eager=True) == [0, 1, 2, 3]


def test_a_workers_error_is_raised_here_and_printed_nowhere(capfd):
    with pytest.raises(ValueError, match="1"):
        parallel_map(_refuse_the_last, 1, range(2), 2, eager=True)
    assert not capfd.readouterr().err


def test_a_call_inside_another_starts_no_more_processes():
    assert [*map(len, parallel_map(_nested, None, range(2), 2, eager=True))] == [1, 1]
