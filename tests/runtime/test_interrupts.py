"""Ctrl-C stops the work wherever it lands. Each case is a process of its own."""

import signal
import subprocess
import sys

import pytest
from support.processes import PATIENCE_S, running

from scatwind.runtime.interrupts import ECHO_S

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

PROGRAM = """
import atexit, gc, signal, threading, time
from scatwind import cli

def ctrl_c(*_):
    signal.raise_signal(signal.SIGINT)

def command(*_, **__):
{}

signal.signal(signal.SIGINT, signal.{})
cli.build_app = lambda: command
cli.main()
"""


@pytest.fixture
def outcome(tmp_path):
    def run(*lines, handler="default_int_handler"):
        (tmp_path / "program.py").write_text(PROGRAM.format("\n".join(f"    {n}" for n in lines), handler))
        with running("program", output=subprocess.PIPE, cwd=tmp_path) as process:
            return process.communicate(timeout=PATIENCE_S)[0], process.returncode

    return run


@pytest.mark.parametrize(
    "landing",
    [
        "ctrl_c()",
        "gc.callbacks.append(lambda *_: (gc.callbacks.clear(), ctrl_c())); gc.collect()",
        "type('Doomed', (), {'__del__': ctrl_c})()",
    ],
    ids=["plain code", "a callback of the garbage collector", "a finaliser"],
)
def test_ctrl_c_ends_a_long_wait_and_the_command_tidies_up(outcome, landing):
    lines = f"try: {landing}; threading.Event().wait()", "finally: print('tidied')"
    assert outcome(*lines) == ("tidied\n", 130)


@pytest.mark.parametrize("reaction", ["raise ImportError", "pass", "type('Half', (), {'__del__': len})()"])
def test_what_a_library_makes_of_ctrl_c_is_not_shown(outcome, reaction):
    assert outcome("try: ctrl_c()", f"except KeyboardInterrupt: {reaction}") == ("", 130)


def test_an_echo_lets_the_command_tidy_up_and_a_second_ctrl_c_does_not(outcome):
    echo, second = "finally: ctrl_c(); print('tidied', flush=True)", f"time.sleep({ECHO_S + 0.1}); ctrl_c()"
    assert outcome("try: ctrl_c()", f"{echo}; {second}; print('too late')") == ("tidied\n", 130)


def test_ctrl_c_during_the_exit_prints_nothing(outcome):
    assert outcome("atexit.register(ctrl_c)") == ("", -signal.SIGINT)


def test_a_background_job_is_not_stopped(outcome):
    assert outcome("ctrl_c(); print('done')", handler="SIG_IGN") == ("done\n", 0)


def test_faults_are_shown_while_nothing_is_interrupted(outcome):
    printed, status = outcome("type('Half', (), {'__del__': len})()", "raise ImportError('missing')")
    assert status == 1 and "TypeError" in printed and "ImportError: missing" in printed
