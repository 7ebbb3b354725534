"""`pgsluice load` and `mine`, as users run them."""

import subprocess
import sys
from datetime import date
from decimal import Decimal

import pytest

from pgsluice.loading import loader
from tests.support import environment, pgsluice


def test_flags_reach_the_reader_and_messages_stay_off_standard_output(url, db, tmp_path):
    file = tmp_path / "[bold]export.txt"
    file.write_bytes(
        'Export\nSKU\tName\tQty\tDay\tNote\n-\t-\tkg\t-\t-\n42\t"Crème\t1,250\t03/04/2024\tx\n'
        "43\tn/a\t2\t04/04/2024\ty\n".encode("cp1252")
    )
    flags = (
        "--table sales --format csv --encoding windows-1252 --separator tab --no-quotes --header 2 "
        "--skip-line 3 --skip-column note --null n/a --decimal , --date-order dmy --type sku=text"
    )
    done = pgsluice("load", file, *flags.split(), url=url)
    assert (done.stdout, done.stderr.splitlines()[-1]) == ("", "Loaded 2 rows from 1 file into sales.")
    assert "[bold]export.txt: skipped" in pgsluice("load", file, *flags.split(), url=url).stderr
    assert db.execute("TABLE sales").fetchall() == [
        ("42", '"Crème', Decimal("1.250"), date(2024, 4, 3)),
        ("43", None, 2, date(2024, 4, 4)),
    ]


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ([], 1, "gone.csv: can't read it: No such file"),
        (["--encoding", "zip"], 2, "--encoding zip is unknown"),
    ],
)
def test_a_failure_is_one_line(url, tmp_path, flags, status, message):
    done = pgsluice("load", tmp_path / "gone.csv", "--table", "sales", *flags, url=url, check=False)
    assert done.returncode == status
    (line,) = done.stderr.splitlines()
    assert message in line


PEAK_MEMORY = """
import os, pathlib, resource, sys
from pgsluice import database
from pgsluice.loading import loader
with database.connect(os.environ["PGSLUICE_DATABASE_URL"]) as connection:
    for path in sys.argv[1:]:
        loader.load(connection, [pathlib.Path(path)], "sales")
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def test_memory_does_not_follow_the_size_of_the_file(url, db, tmp_path):
    paths = [tmp_path / "small.csv", tmp_path / "large.csv"]
    for path, lines in zip(paths, (100_000, 700_000), strict=True):
        with path.open("w") as file:
            file.write("basket,item\n")
            file.writelines(f"{number // 5},item {number:0100}\n" for number in range(lines))
    printed = subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, *paths], env=environment(url))
    small, large = map(int, printed.split())
    assert large < small * 1.2
    assert db.execute("SELECT count(*) FROM sales").fetchone() == (800_000,)


def test_mine_finds_the_columns_of_online_retail(url, shared):
    days = sorted((shared / "data/online-retail").glob("2011-1*.csv.gz"))
    done = pgsluice("mine", *days, url=url)
    assert (
        "Job online_retail, as if given: --kind up_to_date --basket-column invoice_no "
        "--item-column stock_code --label-column description --quantity-column quantity "
        "--time-column invoice_date --value-column 'quantity, unit_price' "
        "--customer-column customer_id --exclude-items "
    ) in done.stderr
    assert "RABBIT NIGHT LIGHT went from" in done.stdout


def test_online_retail_loads_whole_and_day_by_day(db, shared):
    days = sorted((shared / "data/online-retail").glob("*.csv.gz"))
    assert loader.load(db, days, "whole").rows == 541_909
    assert db.execute(
        "SELECT pg_typeof(min(invoice_no))::text, pg_typeof(min(quantity))::text, "
        "pg_typeof(min(invoice_date))::text, count(*) FILTER (WHERE quantity < 0) FROM whole"
    ).fetchone() == ("text", "integer", "timestamp without time zone", 10_624)

    for day in days[:10]:
        loader.load(db, [day], "daily")
    assert db.execute("SELECT count(*) FROM daily").fetchone() == (
        db.execute("SELECT count(*) FROM whole WHERE invoice_date < %s", [days[10].name[:10]]).fetchone()
    )
    assert db.execute("TABLE daily EXCEPT ALL TABLE whole").fetchall() == []
