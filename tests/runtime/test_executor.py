import operator
import os
import subprocess
import sys
import textwrap
import warnings
from itertools import count, islice

import psutil
import pytest
from support.processes import PATIENCE_S, running

from scatwind.errors import DamagedInputWarning, InputError, UsageError
from scatwind.runtime.consecutive import map_consecutive
from scatwind.runtime.executor import executor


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


def test_workers_are_other_processes_on_loopback(cluster):
    workers = set(cluster.client.run(os.getpid).values())
    assert len(workers - {os.getpid()}) == 2
    sockets = [socket for pid in (*workers, os.getpid()) for socket in psutil.Process(pid).net_connections()]
    assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}


def test_a_named_cluster_is_used_and_left_running(cluster):
    with executor(scheduler=cluster.client.scheduler.address) as joined:
        [(_, pid)] = joined.map(lambda _: os.getpid(), [0])
    assert pid in cluster.client.run(os.getpid).values()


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
    cluster.client.wait_for_workers(2)


@pytest.mark.parametrize("count", [0, 1, 3, 50])
def test_each_item_is_in_one_stretch(cluster, count):
    assert sorted(map_consecutive(cluster, operator.neg, range(count))) == [(n, -n) for n in range(count)]


@pytest.mark.skipif(sys.platform != "linux", reason="workers elsewhere do not start as copies")
def test_serial_work_needs_no_dask_and_workers_stop_quietly_even_on_ctrl_c(tmp_path):
    """Ctrl-C reaches the whole process group: first while the workers start, and then while they work."""
    (tmp_path / "ctrl_c.py").write_text("import os, signal\nos.killpg(0, signal.SIGINT)")
    script = """
import os, signal, sys
from scatwind.runtime.executor import executor, local_cluster
from scatwind.runtime.interrupts import interruptible
with executor() as pool:
    print(list(pool.map(abs, [-1])), "distributed" in sys.modules)
try:
    with interruptible(signal.SIGINT), local_cluster(2, preload=["ctrl_c"]):
        pass
except KeyboardInterrupt:
    print("interrupted")
try:
    with interruptible(signal.SIGINT), executor(workers=2) as pool:
        print(list(pool.map(abs, [-1])))
        list(pool.map(lambda _: os.killpg(0, signal.SIGINT), [0]))
except KeyboardInterrupt:
    print("interrupted")
"""
    (tmp_path / "script.py").write_text(f"if __name__ == '__main__':{textwrap.indent(script, '    ')}")
    with running("script", output=subprocess.PIPE, cwd=tmp_path) as process:
        printed, _ = process.communicate(timeout=PATIENCE_S)
    assert printed == "[(-1, 1)] False\ninterrupted\n[(-1, 1)]\ninterrupted\n"
