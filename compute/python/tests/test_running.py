"""Marks in a running program, and what other threads and Ctrl-C can do during long work."""

import os
import signal
import subprocess
import sys
import threading
import time

import pytest
import rocprof

PROGRAM = """
import ctypes, os, sys, rocprof

with rocprof.range("load"):
    plugin = ctypes.CDLL(os.environ["PLUGIN"])

@rocprof.range("forward")
def forward():
    plugin.run_kernels(3)

for _ in range(6):
    forward()
    forward()
    rocprof.step()
assert "polars" not in sys.modules and "rocprof._rocprof" not in sys.modules
"""


def test_a_program_is_marked_only_when_it_is_traced():
    program = [sys.executable, "-B", "-c", PROGRAM]
    subprocess.run(program, check=True)
    traced = subprocess.run([os.environ["ROCPROFV3"], "-r", "-d", "out", *program], capture_output=True)
    assert traced.returncode == 0 and b"warning" not in traced.stderr
    run = rocprof.open("out")
    assert dict(run.ranges.select("name", "calls").rows()) == {"load": 1, "forward": 12}
    assert "It has 6 launches" in " ".join(str(run).split())


def is_working():
    names = [f"/proc/{os.getpid()}/task/{thread}/comm" for thread in os.listdir("/proc/self/task")]
    return "rocprof" in subprocess.run(["cat", *names], capture_output=True, text=True).stdout.split()


def test_another_thread_runs_while_a_trace_is_read_and_ctrl_c_stops_that():
    def interrupt():
        while not is_working():
            time.sleep(0.001)
        os.kill(os.getpid(), signal.SIGINT)

    opener = rocprof.open
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        opener("long")
    assert opener("long").dispatches.height == 200_000
