import logging
import multiprocessing
import operator
import os
import signal
import subprocess
import sys
import textwrap
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import psutil
import pytest
from support.processes import PATIENCE_S, running

from scatwind.errors import DamagedInputWarning, InputError, UsageError
from scatwind.runtime.consecutive import map_consecutive
from scatwind.runtime.executor import Workers, executor
from scatwind.runtime.interrupts import interruptible
from scatwind.runtime.parts import in_parts


@pytest.fixture(scope="module")
def cluster():
    with executor(workers=2) as pool:
        yield pool


@pytest.fixture(params=["serial", "cluster"])
def pool(request):
    if request.param == "cluster":
        yield request.getfixturevalue("cluster")
    else:
        with executor() as serial:
            yield serial


def test_a_bad_item_leaves_the_others_to_finish(pool):
    def square(number):
        if number == 3:
            raise InputError("three is broken")
        return number**2

    results = dict(pool.map(square, range(10)))
    fault = results.pop(3)
    assert (type(fault), str(fault)) == (InputError, "three is broken")
    assert results == {number: number**2 for number in range(10) if number != 3}


def test_a_bug_is_raised(pool):
    with pytest.raises(ZeroDivisionError):
        list(pool.map(lambda number: 1 / number, [0]))


def test_warnings_reach_the_caller(pool):
    with pytest.warns(DamagedInputWarning, match="cut short"):
        list(pool.map(lambda text: warnings.warn(text, DamagedInputWarning, stacklevel=1), ["cut short"]))


def test_items_are_drawn_as_they_are_needed(pool):
    endless = count()
    assert len(list(islice(pool.map(operator.neg, endless), 5))) == 5
    assert next(endless) < 12


def test_workers_are_other_processes_and_nobody_listens_on_a_port(cluster):
    workers = {pid for _, pid in cluster.map(lambda _: os.getpid(), range(20))}
    assert os.getpid() not in workers
    assert [socket for pid in workers for socket in psutil.Process(pid).net_connections("inet")] == []


def test_log_lines_reach_the_caller(pool, caplog):
    with caplog.at_level(logging.INFO, "scatwind"):
        list(pool.map(lambda name: logging.getLogger("scatwind.stage").info("read %s", name), ["100%"]))
    assert caplog.record_tuples == [("scatwind.stage", logging.INFO, "read 100%")]


def test_workers_start_only_for_work_and_end_with_the_block():
    before = set(multiprocessing.active_children())
    with executor(workers=3) as pool:
        assert (list(pool.map(abs, [])), set(multiprocessing.active_children())) == ([], before)
        [(_, pid)] = pool.map(lambda _: os.getpid(), [0])
        assert len(set(multiprocessing.active_children()) - before) == 1
    assert not psutil.pid_exists(pid)


def test_parts_come_in_order_whatever_the_order_of_the_results():
    items = ["b1", "a1", "b2", "a2"]
    parts = in_parts(((item, item.upper()) for item in reversed(items)), items, key=lambda item: item[0])
    assert [(name, dict(part)) for name, part in parts] == [
        ("b", {"b1": "B1", "b2": "B2"}),
        ("a", {"a1": "A1", "a2": "A2"}),
    ]


@pytest.mark.parametrize(
    "options", [{"workers": 0}, {"workers": 2, "scheduler": "x"}, {"scheduler": "no://"}]
)
def test_wrong_calls(options):
    with pytest.raises(UsageError), executor(**options):
        pass


def test_work_outlives_a_lost_worker_and_an_item_that_kills_every_worker_is_named(cluster, tmp_path):
    def work(name):
        if name == "deadly" or not (tmp_path / name).exists():
            (tmp_path / name).touch()
            os._exit(1)
        return name.upper()

    assert list(map_consecutive(cluster, work, ["unlucky"])) == [("unlucky", "UNLUCKY")]
    [(_, fault)] = map_consecutive(cluster, work, ["deadly"])
    assert str(fault).startswith("deadly: its worker died")


@pytest.mark.parametrize("count", [0, 1, 3, 50])
def test_each_item_is_in_one_stretch(cluster, count):
    assert sorted(map_consecutive(cluster, operator.neg, range(count))) == [(n, -n) for n in range(count)]


def test_ctrl_c_that_lands_on_another_thread_does_not_wait_for_the_item():
    stopped = threading.Event()

    def work():
        time.sleep(0.2)  # until the main thread waits
        signal.raise_signal(signal.SIGINT)
        stopped.wait(PATIENCE_S)

    with ThreadPoolExecutor(1) as threads:
        item = threads.submit(work)
        pool = Workers(lambda _: item, lambda: 1, OSError)
        with pytest.raises(KeyboardInterrupt), interruptible(signal.SIGINT):
            list(pool.map(abs, [0]))
        assert not item.done()
        stopped.set()


@pytest.mark.skipif(sys.platform != "linux", reason="workers elsewhere do not start as copies")
def test_local_work_needs_no_dask_and_workers_stop_quietly_even_on_ctrl_c(tmp_path):
    """Ctrl-C reaches the whole process group: first while the workers start, and then while they work."""
    (tmp_path / "ctrl_c.py").write_text(
        "import os, signal, time\ntime.sleep(0.2)\nos.killpg(0, signal.SIGINT)"
    )
    script = """
import os, signal, sys, time
from scatwind.runtime.executor import executor
from scatwind.runtime.interrupts import interruptible
try:
    with interruptible(signal.SIGINT), executor(workers=2, preload=["ctrl_c"]) as pool:
        list(pool.map(abs, [-1]))
except KeyboardInterrupt:
    print("interrupted")
try:
    with interruptible(signal.SIGINT), executor(workers=2) as pool:
        print(list(pool.map(abs, [-1])), "distributed" in sys.modules)
        list(pool.map(lambda _: (os.killpg(0, signal.SIGINT), time.sleep(60)), [0]))
except KeyboardInterrupt:
    print("interrupted")
"""
    (tmp_path / "script.py").write_text(f"if __name__ == '__main__':{textwrap.indent(script, '    ')}")
    with running("script", output=subprocess.PIPE, cwd=tmp_path) as process:
        printed, _ = process.communicate(timeout=PATIENCE_S)
    assert printed == "interrupted\n[(-1, 1)] False\ninterrupted\n"
