"""The program as users get it: installed in an environment of its own, far from the checkout."""

import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.installing import UV, run
from tests.support import CHECKOUT

PACKAGES = ("server", "miners", "migrations")
# Root writes anywhere, unless it gives up the right to.
MODES_OBEYED = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] if os.geteuid() == 0 else []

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


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The tests share it, and so the compiled kernels, which Numba files under the install's path."""
    folder = tmp_path_factory.mktemp("installed here")
    (folder / "shop.csv").write_text("tea,jam\nrye\nrye,egg\n" * 30)
    return folder


def install_tool(folder, *requirements):
    """The folder of the tool's commands, and its Python. It has none of the tests' libraries."""
    places = {"UV_TOOL_DIR": folder / "tools", "UV_TOOL_BIN_DIR": folder / "bin"}
    run(folder, UV, "tool", "install", "--force", "--python", sys.executable, *requirements, **places)
    return folder / "tools" / "pgsluice" / "bin"


@contextmanager
def read_only(root):
    # Only the folders: the files are hard links into uv's cache.
    folders = [parent for parent, _, _ in os.walk(root)]
    subprocess.run(["chmod", "a-w", *folders], check=True)
    try:
        yield
    finally:
        subprocess.run(["chmod", "u+w", *folders], check=True)


def test_a_wheel_runs_from_a_read_only_folder(folder, empty_url):
    # By way of the source distribution, so that is whole too.
    run(folder, UV, "build", "--out-dir", "dist", CHECKOUT)
    commands = install_tool(folder, *(folder / "dist").glob("*.whl"))
    user = {"PGSLUICE_DATABASE_URL": empty_url, "HOME": folder, "XDG_CACHE_HOME": folder / "cache"}
    pgsluice = [*MODES_OBEYED, folder / "bin" / "pgsluice"]
    with read_only(folder / "tools"):
        assert (
            "denied" in run(folder, *MODES_OBEYED, "touch", commands / "new", check=False, LC_ALL="C").stderr
        )
        run(folder, *pgsluice, "migrate", **user)
        demo = run(folder, *pgsluice, "demo", **user)
        assert "oat milk ⇒ granola" in demo.stdout
        assert "[candidate" in demo.stdout
        assert list((folder / "cache" / "numba").rglob("*.nbc"))
        assert FINDING in run(folder, *pgsluice, "mine", "shop.csv", **user).stdout
        run(folder, *pgsluice, "report", "demo", "--out", "demo.html", **user)
        assert "<bdi>oat milk</bdi> has taken off" in (folder / "demo.html").read_text()

        # With no home either, there is nowhere to keep a kernel. Numba would refuse to define one.
        script = "import pgsluice.runs, pgsluice_miners.itemsets.eclat as eclat; print(eclat.__file__)"
        homeless = run(folder, *MODES_OBEYED, commands / "python", "-c", script, XDG_CACHE_HOME=commands)
        assert homeless.stdout.startswith(str(folder))


def test_a_git_url_runs_with_the_embedded_database_and_beside_other_libraries(folder, home):
    # A repository of the files as they are now, committed or not.
    repository = folder.parent / "repository.git"
    run(folder, "git", "init", "--bare", repository)
    git = ["git", "--git-dir", repository, "--work-tree", CHECKOUT, "-C", CHECKOUT]
    run(folder, *git, "add", "pyproject.toml", "README.md", ".gitignore", *PACKAGES)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    run(folder, *git, *author, "commit", "--no-verify", "--message", "All")
    commands = install_tool(folder, f"git+{repository.as_uri()}", "--with", "pandas,polars,scikit-learn")
    user = {"PGSLUICE_HOME": home, "NUMBA_CACHE_DIR": folder / "cache" / "numba"}
    assert FINDING in run(folder, folder / "bin" / "pgsluice", "mine", "shop.csv", **user).stdout
    assert run(folder, commands / "python", "-c", BESIDE_OTHERS, **user).stdout == "True 2\n"
