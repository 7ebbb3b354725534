"""The manual: its code runs and gives the tables shown, its links lead somewhere, its reference is whole."""

import gzip
import os
import re
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest
from typer.main import get_command

from pgsluice.cli import app
from pgsluice_migrations.options import OPTIONS, describe
from tests.support import CHECKOUT, environment, pgsluice

DOCS = CHECKOUT / "docs"
PAGES = [CHECKOUT / "README.md", *sorted(DOCS.glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run: .*?-->\n *)?```(\w*)\n(.*?)```(?:\n\n((?:\|[^\n]*\n)+))?", re.DOTALL)
AFTER_THE_DEMO = ["report", "operations", "tuning", "recommending", "cookbook"]
ON_PUBLIC_DATA = ["graphs", "text", "findings", "news", "customers", "questions"]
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
    """Each block that is run: its language, its code, and the table straight after it."""
    found = BLOCK.findall(page.read_text())
    return [block for skip, *block in found if not skip and block[0] in ("sql", "sh", "console", "python")]


def refilled(table, rows):
    """The table with the first of these rows, written as its own first row is."""

    def like(cell, value):
        if isinstance(value, int | float):
            digits = len(cell.rstrip("%").partition(".")[2])
            return f"{value:,.{digits}{'%' if cell.endswith('%') else 'f'}}"
        return f"{value:%Y-%m-%d}" if isinstance(value, datetime) else value

    names, rule, *shown = table.splitlines()
    cells = shown[0].strip("| ").split(" | ")
    lines = [" | ".join(like(*pair) for pair in zip(cells, row, strict=True)) for row in rows[: len(shown)]]
    return f"{names}\n{rule}\n" + "".join(f"| {line} |\n" for line in lines)


@pytest.fixture
def follow(url, db, tmp_path):
    """Run a page's blocks in order, in a folder of their own. Returns what the commands print."""
    env = environment(url, {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"})

    db.execute("SET TimeZone = 'UTC'")

    def run(name):
        printed = ""
        for kind, code, table in blocks(DOCS / f"{name}.md"):
            if kind == "sql":
                found = db.execute(code)
                true = table and refilled(table, found.fetchall())
                assert table == true, f"a table of {name}.md should read:\n{true}"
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
        for _, code, _ in blocks(DOCS / "cookbook.md")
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
    follow("findings")
    follow("news")
    follow("customers")
    follow("questions")


def test_the_page_on_text(follow, db, tmp_path, shared):
    (tmp_path / "banking77-train.csv.gz").symlink_to(shared / "data/graphs/banking77-train.csv.gz")
    printed = follow("text")
    promised = re.findall(r"^(?: +\d +\[|In \d).*", (DOCS / "text.md").read_text(), re.MULTILINE)
    assert len(promised) == 5 and all(line in printed for line in promised)
    queries = [code for _, code, _ in blocks(DOCS / "text.md") if code.startswith("SELECT")]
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
    words = set(
        re.findall(r"\w[\w-]*", " ".join(re.findall(r"`([^`]*)`", (DOCS / "reference.md").read_text())))
    )
    columns = db.execute(
        "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'sluice'"
    )
    functions = db.execute("SELECT proname FROM pg_proc WHERE pronamespace = 'sluice'::regnamespace")
    names = {name for row in (*columns, *functions) for name in row}
    assert names | {option.name for option in OPTIONS} | set(get_command(app).commands) <= words
