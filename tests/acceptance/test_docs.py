"""The manual: its code runs and prints what is shown, its links lead somewhere, its reference is current."""

import gzip
import json
import os
import re
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest
from psycopg.conninfo import conninfo_to_dict

from tests import manual
from tests.installing import UV
from tests.support import CHECKOUT, environment

PAGES = {page.stem: page for page in [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]}
BLOCK = re.compile(r"(<!-- not run: .+ -->\n *)?```(\w*)\n((?s:.*?))```(?:\n\n((?:\|.*\n)+))?")
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.MULTILINE)
# The pages of each list are followed in one database, in this order.
STORIES = {
    "shops": ["README", "database", "news", "offers", "report", "production"],
    "python": ["library", "reference"],
    "invoices": ["export", "findings"],
    "texts": ["tickets"],
}
# Later versions fetch a part of themselves from outside the package registry.
DBT = f"""dbt() {{ DO_NOT_TRACK=1 '{UV}' tool run --from 'dbt-core<1.12' --with dbt-postgres dbt "$@"; }}\n"""


def blocks(page):
    """Each block that is run: its language, its code, and the table straight after it."""
    return [block for skip, *block in BLOCK.findall(page.read_text()) if not skip]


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


def is_among(line, printed):
    """Columns may be wider, and … stands for anything."""
    pattern = ".*".join(" +".join(map(re.escape, part.split())) for part in line.split("…"))
    return re.search(rf"^ *{pattern} *$", printed, re.MULTILINE)


class Follower:
    """Runs pages' blocks in order, as a user would, in a folder of their own."""

    def __init__(self, url, db, folder):
        self.db, self.folder = db, folder
        self.env = environment(
            url, {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        )
        db.execute("SET TimeZone = 'UTC'")

    def follow(self, story):
        for name in STORIES[story]:
            for language, code, table in blocks(PAGES[name]):
                if language == "sql":
                    self.sql(code, table)
                else:
                    getattr(self, language)(code)

    def sql(self, code, table):
        found = self.db.execute(code)
        while code.startswith("SELECT"):
            assert (rows := found.fetchall()), code
            assert not table or table == (true := refilled(table, rows)), f"a table should read:\n{true}"
            if not found.nextset():
                break

    def run(self, *command, status=0):
        done = subprocess.run(command, env=self.env, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == status, f"{command[-1]}\n{done.stdout}{done.stderr}"
        return done.stdout + done.stderr

    def python(self, code):
        self.run(sys.executable, "-c", code)

    def sh(self, code, status=0):
        if code == "pgsluice serve\n":
            return self.serve()
        # The tests are run by `uv run` themselves.
        return self.run("bash", "-euc", DBT + code.replace("uv run ", ""), status=status)

    def serve(self):
        with subprocess.Popen(
            ["pgsluice", "serve"], env=self.env, stderr=subprocess.PIPE, text=True
        ) as server:
            assert any("serving" in line for line in server.stderr)
            server.terminate()
            assert server.wait() == 0

    def console(self, code):
        printed = self.sh("\n".join(COMMAND.findall(code)))
        for line in COMMAND.sub("", code).splitlines():
            assert is_among(line, printed), f"{line}\nis not in\n{printed}"

    def file(self, code):
        """Its first line is a comment with its name."""
        path = self.folder / code.split()[1]
        path.parent.mkdir(exist_ok=True)
        path.write_text(code)

    yaml = jinja = file


@pytest.fixture
def user(url, db, tmp_path):
    return Follower(url, db, tmp_path)


def test_every_page_with_something_to_run_is_followed():
    followed = {name for story in STORIES.values() for name in story}
    assert {name for name, page in PAGES.items() if blocks(page)} == followed


def test_the_pages_on_generated_shops(user, url, db, tmp_path):
    target = conninfo_to_dict(url)
    target |= {"type": "postgres", "port": int(target.get("port", 5432)), "schema": "public"}
    (tmp_path / "dbt_project.yml").write_text("name: shop\nprofile: shop\n")
    (tmp_path / "profiles.yml").write_text(json.dumps({"shop": {"target": "t", "outputs": {"t": target}}}))
    try:
        user.follow("shops")
    finally:
        if db.execute("SELECT FROM pg_roles WHERE rolname = 'dashboards'").rowcount:
            db.execute("DROP OWNED BY dashboards; DROP ROLE dashboards")
    assert (tmp_path / "demo.html").exists()
    assert ("honey", "tea") in db.execute("SELECT antecedent, consequent FROM bought_together").fetchall()

    db.execute("UPDATE sluice_internal.job_state SET checked_at = now() - interval '11 minutes'")
    assert "ERROR STALE" in user.sh("dbt --no-use-colors source freshness", status=1)


def test_the_pages_on_python_and_definitions(user):
    user.follow("python")


def test_the_pages_on_invoices(user, tmp_path, shared):
    (tmp_path / "online-retail").symlink_to(shared / "data/online-retail")
    (tmp_path / "may.csv").write_text("InvoiceNo,Product\nC1,tea\nC1,jam\n")
    (tmp_path / "june.csv.gz").write_bytes(gzip.compress(b"InvoiceNo,Product\nC2,tea\n"))
    user.follow("invoices")


def test_the_page_on_texts_and_graphs(user, tmp_path, shared):
    for name in ("banking77-train.csv.gz", "en_ewt-ud-dev.conllu", "movies-2010s.json"):
        (tmp_path / name).symlink_to(shared / "data/graphs" / name)
    user.follow("texts")


@pytest.mark.parametrize("page", [*PAGES.values(), CHECKOUT / "CHANGELOG.md"], ids=lambda page: page.stem)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_nothing_tells_users_to_install_our_name_which_a_stranger_could_take():
    by_name = r"(pipx? install|uv add|uv tool (install|run)|uvx)( +-[^ ]+)* +['\"]?pgsluice"
    found = subprocess.run(["git", "grep", "-nE", by_name], cwd=CHECKOUT, capture_output=True, text=True)
    assert (found.stdout, found.stderr) == ("", "")


def test_the_reference_is_current(db):
    assert manual.REFERENCE.read_text() == manual.current(db), "run `uv run python -m tests.manual`"
