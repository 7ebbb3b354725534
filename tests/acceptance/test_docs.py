"""The manual: its commands, SQL and Python run, its links lead somewhere, and its reference is whole."""

import gzip
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from pgsluice.cli import app
from pgsluice_migrations.options import OPTIONS, describe
from tests.support import CHECKOUT, environment, pgsluice

DOCS = CHECKOUT / "docs"
PAGES = [CHECKOUT / "README.md", *sorted(DOCS.glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run: .*?-->\n)?```(\w*)\n(.*?)```", re.DOTALL)
AFTER_THE_DEMO = ["report", "operations", "tuning", "recommending", "cookbook"]
ON_PUBLIC_DATA = ["graphs", "text", "findings", "questions"]
# What each of the other pages says that its commands print.
EXPECTED = {
    "quickstart": r"(?s)baskets with honey, 100% also have tea.*update of 30 baskets.*cocoa",
    "definitions": r"tea +6 +8 .*\njam, tea +2 +3 +0.667 +6\njam +3 +6 +0.5 +3",
    "fuzzy": r"milk: Middle \(~6\) +bread: Low \(≤1\) +0.8 +0.267 +0.444 +0.706",
    "sources": r"^$",
    "library": r"\('milk',\) ⇒ \('tea',\) 1.0",
    "loading": r"(?s)--basket-column invoice_no --item-column product\n.*3 rows from 2 files into sales",
}


def blocks(page):
    found = BLOCK.findall(page.read_text())
    return [
        (kind, code) for skip, kind, code in found if not skip and kind in ("sql", "sh", "console", "python")
    ]


@pytest.fixture
def follow(url, db, tmp_path):
    """Run a page's blocks in order, in a folder of their own. Returns what the commands print."""
    env = environment(url, {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"})

    def run(name):
        printed = ""
        for kind, code in blocks(DOCS / f"{name}.md"):
            if kind == "sql":
                db.execute(code)
                continue
            if kind == "console":
                code = "\n".join(re.findall(r"^\$ ((?:.*\\\n)*.*)", code, re.MULTILINE))
            program = [sys.executable, "-c"] if kind == "python" else ["bash", "-euc"]
            done = subprocess.run([*program, code], env=env, cwd=tmp_path, capture_output=True, text=True)
            assert done.returncode == 0, f"{name}: {code}\n{done.stderr}"
            printed += done.stdout + done.stderr
        return printed

    return run


def test_every_page_with_something_to_run_is_followed():
    assert {page.stem for page in PAGES if blocks(page)} == {*AFTER_THE_DEMO, *ON_PUBLIC_DATA, *EXPECTED}


@pytest.mark.parametrize("name", EXPECTED)
def test_pages_that_stand_alone(follow, tmp_path, name):
    (tmp_path / "may.csv").write_text("InvoiceNo,Product\nC1,tea\nC1,jam\n")
    (tmp_path / "june.csv.gz").write_bytes(gzip.compress(b"InvoiceNo,Product\nC2,tea\n"))
    assert re.search(EXPECTED[name], printed := follow(name)), printed


def test_pages_that_build_on_the_demo(follow, url, db, tmp_path):
    pgsluice("demo", url=url)
    try:
        for name in AFTER_THE_DEMO:
            follow(name)
    finally:
        db.execute("DROP OWNED BY dashboards; DROP ROLE dashboards")
    assert (tmp_path / "demo.html").exists()
    queries = [
        code
        for kind, code in blocks(DOCS / "cookbook.md")
        if code.startswith("SELECT") and "create_job" not in code
    ]
    assert all(db.execute(query).fetchall() for query in queries)


def test_pages_on_public_data(follow, url, db, tmp_path, shared):
    for path in (shared / "data/online-retail", shared / "data/graphs/en_ewt-ud-dev.conllu"):
        (tmp_path / path.name).symlink_to(path)
    pgsluice("load", shared / "data/graphs/movies-2010s.json", "--table", "films", url=url)
    follow("graphs")
    assert db.execute(
        "SELECT size FROM sluice.clusters WHERE description = '[NOUN]->(det)->[DET: the]'"
    ).fetchall() == [(559,)]
    assert "29,223 rules" in follow("findings")
    segment, pattern = re.search(r"\| 1 \| (.*?) \| (.*?) \|", (DOCS / "questions.md").read_text()).groups()
    assert re.search(rf" 1 +{segment} +{pattern}", follow("questions"))
    top = db.execute("SELECT pattern FROM sluice.trends WHERE job = 'retail' AND rank = 1").fetchone()
    assert f"| 1 | {top[0]} |" in (DOCS / "findings.md").read_text()


def test_the_page_on_text(follow, db, tmp_path, shared):
    (tmp_path / "banking77-train.csv.gz").symlink_to(shared / "data/graphs/banking77-train.csv.gz")
    printed = follow("text")
    promised = re.findall(r"^(?: +\d +\[|In \d).*", (DOCS / "text.md").read_text(), re.MULTILINE)
    assert len(promised) == 5 and all(line in printed for line in promised)
    queries = [code for _, code in blocks(DOCS / "text.md") if code.startswith("SELECT")]
    assert all(db.execute(query).fetchall() for query in queries)


@pytest.mark.parametrize("page", [*PAGES, CHECKOUT / "CHANGELOG.md"], ids=lambda page: page.stem)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_the_reference_describes_the_options_as_they_are_declared():
    rows = "".join(f"| `{option.name}` | {describe(option)} |\n" for option in OPTIONS)
    assert rows in (DOCS / "reference.md").read_text(), f"the table of options should read:\n{rows}"


def test_the_reference_names_every_option_column_and_command(db):
    words = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]*)`", (DOCS / "reference.md").read_text()))))
    columns = db.execute(
        "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'sluice'"
    )
    functions = db.execute("SELECT proname FROM pg_proc WHERE pronamespace = 'sluice'::regnamespace")
    names = {name for row in (*columns, *functions) for name in row}
    assert names | {option.name for option in OPTIONS} | set(get_command(app).commands) <= words
