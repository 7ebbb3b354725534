"""Compiled code is used again just where it is right."""

import os
import subprocess
import sys

import pytest

KERNEL = """
import logging, sys, numba, numpy as np
logging.basicConfig(level="INFO", stream=sys.stdout)
exec(sys.argv[1])
from pgsluice_miners.core import kernel

@kernel
def last(values):
    return values[-1] + {more}

print(last(np.arange(3, dtype=sys.argv[2])))
"""


@pytest.fixture
def compiles(tmp_path):
    def compiles(setup="", dtype="int32", more=0, **variables):
        (tmp_path / "script.py").write_text(KERNEL.format(more=more))
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | variables
        said = subprocess.check_output([sys.executable, tmp_path / "script.py", setup, dtype], env=env)
        assert int(said.split()[-1]) == 2 + more
        return b"Compiling" in said

    assert compiles()
    return compiles


def test_code_serves_only_what_it_was_compiled_for(compiles):
    assert compiles(dtype="int64")
    assert compiles(more=1)
    assert compiles("numba.__version__ += '.post1'")
    assert compiles(NUMBA_BOUNDSCHECK="0")
    assert compiles(NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="")
    assert not compiles()


def test_a_file_that_is_cut_short_is_made_again(compiles, tmp_path):
    [file] = (tmp_path / "cache").iterdir()
    file.write_bytes(file.read_bytes()[:500])
    assert compiles()
    assert not compiles()
