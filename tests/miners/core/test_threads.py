import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from pgsluice_miners.core import threads

FORKED = """
import multiprocessing, threading
from pgsluice_miners import mine

baskets = [[n % 7, 7 + n % 11, 18 + n % 13] for n in range(20_000)]
first = mine(baskets, min_support=0.01)

def again():
    assert mine(baskets, min_support=0.01) == first and threading.active_count() > 1

child = multiprocessing.get_context("fork").Process(target=again, daemon=True)
child.start()
child.join(60)
assert child.exitcode == 0
"""


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.setattr(threads.workers, "count", 2)


def test_a_forked_child_mines_on_threads_of_its_own():
    subprocess.run([sys.executable, "-c", FORKED], env=os.environ | {"PGSLUICE_THREADS": "2"}, check=True)


def test_a_few_tasks_do_not_wait_behind_another_threads_queue():
    started, release = Event(), Event()

    def slow(_):
        started.set()
        return release.wait(30)

    with ThreadPoolExecutor(1) as other:
        queue = other.submit(threads.workers.map, slow, range(threads._THREADS + 2))
        assert started.wait(30)
        assert threads.workers.map(abs, [-1, -2, -3]) == [1, 2, 3]
        release.set()
        assert all(queue.result())


def test_each_task_runs_once_and_results_keep_their_order():
    ran = []
    assert threads.workers.map(lambda n: ran.append(n) or -n, range(2000)) == [-n for n in range(2000)]
    assert sorted(ran) == list(range(2000))


@pytest.mark.parametrize("numbers", [[0, 1, 2], [2, 1, 0]])
def test_a_tasks_error_reaches_the_caller(numbers):
    with pytest.raises(ZeroDivisionError):
        threads.workers.map(lambda n: 1 / n, numbers)
