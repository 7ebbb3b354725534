"""The program as users get it: installed in an environment of its own, far from the checkout.

The builds take their kernels from the tests' cache. What is installed gets an empty one.
"""

import sys

import pytest

from pgsluice.precompile import CALLS
from tests.installing import COMPILING, MODES_OBEYED, UV, read_only, repository, run
from tests.support import CHECKOUT

FINDING = "100% also have"
BESIDE_OTHERS = """
import pandas, polars
from sklearn.preprocessing import MultiLabelBinarizer
from pgsluice_miners import mine
encoder = MultiLabelBinarizer(sparse_output=True)
matrix = encoder.fit_transform([["tea", "jam"], ["rye"]] * 30)
columns = dict(zip(encoder.classes_, matrix.toarray().T))
mined = mine(matrix, item_names=encoder.classes_)
frames = pandas.DataFrame(columns), polars.DataFrame(columns)
print(all(mine(frame) == mined for frame in frames), mined.to_frame("polars").height)
"""

pytestmark = pytest.mark.xdist_group("installs")


@pytest.fixture
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed here")
    (folder / "shop.csv").write_text("tea,jam\nrye\nrye,egg\n" * 30)
    return folder


def install_tool(folder, *requirements):
    """The folder of the tool's commands, and its Python. It has none of the tests' libraries."""
    places = {"UV_TOOL_DIR": folder / "tools", "UV_TOOL_BIN_DIR": folder / "bin"}
    run(folder, UV, "tool", "install", "--force", "--python", sys.executable, *requirements, **places)
    return folder / "tools" / "pgsluice" / "bin"


def kept(cache):
    return len(list(cache.glob("*")))


def test_a_wheel_compiles_nothing_in_a_read_only_folder_or_on_another_processor(folder, empty_url):
    # By way of the source distribution, so that is whole too.
    run(folder, UV, "build", "--out-dir", "dist", CHECKOUT)
    commands = install_tool(folder, *(folder / "dist").glob("*-py3-none-any.whl"))
    [shipped] = commands.parent.glob("lib/*/site-packages/pgsluice_miners/core/shipped")
    assert kept(shipped) == len(CALLS.read_text().splitlines())

    def pgsluice(*arguments, cache=folder / "cache", **variables):
        variables |= {"PGSLUICE_DATABASE_URL": empty_url, "PYTHONPYCACHEPREFIX": folder / "bytecode"}
        done = run(folder, *MODES_OBEYED, "bin/pgsluice", *arguments, NUMBA_CACHE_DIR=cache, **variables)
        assert COMPILING not in done.stderr
        return done.stdout

    with read_only(folder / "tools"):
        refused = run(folder, *MODES_OBEYED, "touch", commands / "new", check=False, LC_ALL="C")
        assert "denied" in refused.stderr
        pgsluice("migrate")
        demo = pgsluice("demo")
        assert "News: oat milk went from" in demo
        assert "[candidate" in demo
        assert FINDING in pgsluice("mine", "shop.csv")
        pgsluice("report", "demo", "--out", "demo.html")
        assert "<li>oat milk went from" in (folder / "demo.html").read_text()
        assert not kept(folder / "cache")

        # `verify` holds these to the results of the first processor, even with nowhere to keep their code.
        another = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
        pgsluice("verify", "demo_headlines", cache=commands, **another)
        pgsluice("verify", "demo", **another)
        assert kept(folder / "cache")


def test_a_git_url_runs_with_the_embedded_database_and_beside_other_libraries(folder, home):
    address = repository(folder / "repository").as_uri()
    commands = install_tool(folder, f"git+{address}", "--with", "pandas,polars,scikit-learn")
    user = {"PGSLUICE_HOME": home, "NUMBA_CACHE_DIR": folder / "cache"}
    assert FINDING in run(folder, "bin/pgsluice", "mine", "shop.csv", **user).stdout
    assert run(folder, commands / "python", "-c", BESIDE_OTHERS, **user).stdout == "True 2\n"
    assert not kept(folder / "cache")


def test_a_clone_compiles_nothing_and_installs_though_a_kernel_fails(folder, url):
    clone = repository(folder / "clone")
    calls = clone / CALLS.relative_to(CHECKOUT)
    calls.write_text("pgsluice_miners.core.ragged:_gone []\n" + calls.read_text())
    run(clone, UV, "sync", "--no-dev", "--python", sys.executable)
    user = {"PGSLUICE_DATABASE_URL": url, "NUMBA_CACHE_DIR": folder / "cache"}
    pgsluice = [UV, "run", "--no-dev", "pgsluice"]
    assert FINDING in run(clone, *pgsluice, "mine", folder / "shop.csv", **user).stdout
    assert not kept(folder / "cache")
    assert run(clone, "git", "status", "--porcelain").stdout == f" M {calls.relative_to(clone)}\n"
    failed = run(clone, *pgsluice, "precompile", check=False, **user)
    assert (failed.returncode, failed.stderr.count(":_gone")) == (1, 1)
