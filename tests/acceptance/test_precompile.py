"""The list of what a build compiles keeps up with the code."""

import sys
from importlib import import_module
from pkgutil import resolve_name, walk_packages

from numba.core.dispatcher import Dispatcher

import pgsluice
import pgsluice_miners
from pgsluice.precompile import CALLS
from pgsluice_miners.core.machine_code import MachineCode
from pgsluice_miners.core.signatures import parsed, spelled
from tests.installing import run
from tests.support import CHECKOUT

LISTED = CALLS.read_text().splitlines()
STALE = "run `python -m tests.tour`"


def test_the_list_has_every_call_of_the_tour(tmp_path):
    run(CHECKOUT, sys.executable, "-m", "tests.tour", tmp_path / "calls")
    called = (tmp_path / "calls").read_text().splitlines()
    assert called
    assert set(called) <= set(LISTED), STALE


def test_the_list_reaches_every_kernel():
    reached, due = set(), [resolve_name(call.split()[0]) for call in LISTED]
    while due:
        if isinstance(value := due.pop(), Dispatcher) and value not in reached:
            reached.add(value)
            due += map(value.py_func.__globals__.get, value.py_func.__code__.co_names)
    missed = {
        f"{value.__module__}:{value.__name__}"
        for package in (pgsluice, pgsluice_miners)
        for module in walk_packages(package.__path__, f"{package.__name__}.")
        if module.name != "pgsluice.__main__"
        for value in vars(import_module(module.name)).values()
        if isinstance(value, Dispatcher) and isinstance(value._cache, MachineCode) and value not in reached
    }
    assert not missed, STALE


def test_listed_types_are_read_as_they_were_written():
    for call in LISTED:
        types = call.split(" ", 1)[1]
        assert spelled(parsed(types)) == types, STALE
