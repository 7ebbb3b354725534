"""Files that change, and files that hold the same baskets."""

from datetime import date, timedelta

import pytest

from pgsluice.errors import PgsluiceError
from pgsluice.guessing.doubt import Doubt

HEADER = "order_id,day,product,quantity"


def lines(orders, quantity=1, items=None, shift=0):
    return [
        (n, date(2024, 1, 1) + timedelta(n // 2 + shift), item, quantity)
        for n in orders
        for item in items or (("tea", "jam") if n % 2 else (f"rye{n % 3}", f"egg{n % 5}"))
    ]


def write(desk, name, rows, header=HEADER):
    return desk.file("\n".join([header, *(",".join(map(str, row)) for row in rows)]), name)


def held(desk):
    return sorted(desk.db.execute(f"SELECT {HEADER} FROM {desk.name}"))


def test_a_changed_file_replaces_its_own_rows(desk):
    january, february = write(desk, "jan.csv", lines(range(30))), write(desk, "feb.csv", lines(range(30, 40)))
    desk.mine(january, february)
    write(desk, "feb.csv", lines(range(31, 60), 2))
    assert "feb.csv: has changed, so it replaces the 20 rows that it had" in desk.mine(february)
    assert held(desk) == sorted(lines(range(30)) + lines(range(31, 60), 2))
    assert desk.job("baskets") == 59


def test_a_changed_file_of_baskets_replaces_its_own(desk):
    desk.mine(desk.file("tea jam\nrye\n", "a.dat"), desk.file("tea egg\n", "b.dat"))
    desk.mine(desk.file("tea jam\noats\noats tea\n", "a.dat"))
    assert desk.counts() == (4, {"tea": 3, "jam": 1, "egg": 1, "oats": 2})


def test_one_name_in_two_folders_is_two_files(desk):
    desk.mine(write(desk, "jan/sales.csv", lines(range(30))))
    desk.mine(write(desk, "feb/sales.csv", lines(range(30, 60))))
    assert held(desk) == sorted(lines(range(60)))


def test_a_renamed_file_is_not_replaced_by_the_one_in_its_place(desk):
    desk.mine(current := write(desk, "current.csv", lines(range(30))))
    january = current.rename(desk.folder / "jan.csv")
    desk.mine(write(desk, "current.csv", lines(range(30, 60))), january)
    assert held(desk) == sorted(lines(range(60)))
    desk.mine(write(desk, "jan.csv", lines(range(1, 30))))
    assert held(desk) == sorted(lines(range(1, 60)))


@pytest.mark.parametrize("calls", [["jan feb"], ["feb jan"], ["jan", "feb"], ["feb", "jan"]], ids=str)
def test_a_basket_in_two_files_counts_as_the_later_has_it(desk, calls):
    later = lines(range(30, 35), 2) + lines(range(35, 40), items=["oats"]) + lines(range(40, 60))
    paths = {"jan": write(desk, "jan.csv", lines(range(40))), "feb": write(desk, "feb.csv", later)}
    printed = [desk.mine(*map(paths.get, call.split())) for call in calls][-1]
    assert (
        "jan.csv and feb.csv both hold 10 baskets (20 lines): each counts once, as feb.csv has it" in printed
    )
    assert held(desk) == sorted(lines(range(30)) + later)
    assert desk.counts()[1]["tea"] == 27


def test_a_file_of_corrections_is_the_later(desk):
    corrected = lines([3], 5) + lines([9], items=["oats"]) + lines([12], shift=1)
    desk.mine(write(desk, "jan.csv", lines(range(30))), write(desk, "fixes.csv", corrected))
    assert held(desk) == sorted(lines(set(range(30)) - {3, 9, 12}) + corrected)


def test_either_of_two_files_that_overlap_may_change(desk):
    desk.mine(write(desk, "jan.csv", lines(range(40))), write(desk, "feb.csv", lines(range(30, 60), 2)))
    desk.mine(write(desk, "jan.csv", lines(range(40), 3)))
    assert held(desk) == sorted(lines(range(30), 3) + lines(range(30, 60), 2))
    desk.mine(write(desk, "feb.csv", lines(range(35, 60), 2.5)))
    assert held(desk) == sorted(lines(range(35), 3) + lines(range(35, 60), 2.5))
    assert desk.job("baskets") == 60


@pytest.mark.parametrize(
    "rest",
    [
        lines([29], items=["oats"]) + lines(range(30, 60)),
        lines([27, 29], shift=1) + lines(range(30, 60)),
        lines([3, 5, 7], -1, shift=30) + lines(range(30, 60)),
        lines(range(20), items=["cola", "water"]),
    ],
    ids=["cut in the middle", "past midnight", "returns", "another department"],
)
def test_a_basket_that_is_split_keeps_all_its_lines(desk, rest):
    desk.mine(write(desk, "a.csv", lines(range(30))))
    assert "a.csv and b.csv have different lines of" in desk.mine(write(desk, "b.csv", rest))
    assert held(desk) == sorted(lines(range(30)) + rest)


def test_a_file_with_the_whole_basket_supersedes_both_its_parts(desk):
    first, second = lines(range(30)), lines([27, 29], shift=1) + lines(range(30, 60))
    desk.mine(write(desk, "a.csv", first), write(desk, "b.csv", second))
    desk.mine(write(desk, "all.csv", first + second))
    assert held(desk) == sorted(first + second)


@pytest.mark.parametrize("has_days", [True, False])
def test_keys_that_start_again_are_a_doubt(desk, has_days):
    def day(name, rows):
        header = HEADER if has_days else HEADER.replace("day,", "")
        return write(desk, name, [row if has_days else (row[0], *row[2:]) for row in rows], header)

    desk.mine(day("a.csv", lines(range(30))))
    second = day("b.csv", [(n - 31, *rest) for n, *rest in lines(range(31, 51))])
    with pytest.raises(Doubt, match="start again in each file, give --basket-column 'order_id, sluice_file'"):
        desk.mine(second)
    desk.mine(second, given="--basket-column 'order_id, sluice_file'")
    desk.mine(day("c.csv", lines(range(10), 2)))
    assert desk.job("baskets") == 60


def test_a_customer_who_comes_again_loses_nothing(desk):
    def visits(name, orders):
        rows = [(n % 7, *rest) for n, *rest in lines(orders)]
        return write(desk, name, rows, HEADER.replace("order", "customer"))

    desk.mine(visits("a.csv", range(40)), visits("b.csv", range(30, 60)), given="--basket-column customer_id")
    assert desk.db.execute(f"SELECT count(*) FROM {desk.name}").fetchone() == (120,)


def test_a_basket_in_each_row_counts_once_by_its_own_id(desk):
    def orders(name, ids, items):
        rows = [(n, ";".join(items[n % 2 :: 1 + n % 3])) for n in ids]
        return write(desk, name, rows, "order_id,items")

    desk.mine(orders("a.csv", range(1, 41), ["tea", "jam", "rye"]))
    assert "both hold 10 baskets" in desk.mine(orders("b.csv", range(31, 61), ["tea", "jam", "rye"]))
    assert desk.job("baskets") == 60
    desk.mine(orders("c.csv", range(1, 21), ["ham", "egg", "oats"]))
    assert desk.job("baskets") == 80


def test_a_case_in_two_files_counts_once(desk):
    def people(name, ids):
        return write(
            desk, name, [(n, "ab"[n % 2], "xyz"[n % 3], "pq"[n % 5 > 2]) for n in ids], "id,plan,town,sex"
        )

    desk.mine(people("a.csv", range(40)), people("b.csv", range(30, 60)))
    assert desk.counts()[1]["plan=a"] == 30


def test_mine_takes_up_what_load_has_added(desk):
    desk.mine(january := write(desk, "jan.csv", lines(range(40))))
    desk.load(write(desk, "feb.csv", lines(range(30, 60))))
    desk.mine(january)
    assert held(desk) == sorted(lines(range(60)))


def test_another_key_brings_superseded_rows_back(desk):
    paths = write(desk, "a.csv", lines(range(40))), write(desk, "b.csv", lines(range(30, 60)))
    desk.mine(*paths)
    desk.mine(*paths, given="--basket-column order_id,sluice_file")
    assert (held(desk), desk.job("baskets")) == (sorted(lines(range(40)) + lines(range(30, 60))), 70)


def as_released(desk):
    """Earlier releases kept only the name and the digest of a file."""
    desk.db.execute(f"ALTER TABLE {desk.name} DROP sluice_file")
    query = "UPDATE sluice_internal.loaded_file SET path = NULL, number = NULL WHERE table_id = %s::regclass"
    desk.db.execute(query, [desk.name])
    desk.db.execute(
        "DELETE FROM sluice_internal.guess WHERE job_id = sluice_internal.job_id(%s)", [desk.name]
    )


def test_a_table_of_an_earlier_release_loses_and_doubles_nothing(desk):
    january = write(desk, "jan.csv", lines(range(30)))
    desk.mine(january, write(desk, "feb.csv", lines(range(30, 40))))
    as_released(desk)
    assert "does not show which rows it had" in desk.mine(
        january, write(desk, "feb.csv", lines(range(30, 50), 2))
    )
    assert held(desk) == sorted(lines(range(30)) + lines(range(30, 50), 2))
    desk.mine(write(desk, "feb.csv", lines(range(30, 60), 3)))
    assert held(desk) == sorted(lines(range(30)) + lines(range(30, 60), 3))


@pytest.mark.parametrize("changed", ["a.csv", "b.csv"])
def test_a_changed_file_is_refused_where_its_part_of_a_basket_is_unknown(desk, changed):
    parts = {"a.csv": lines(range(30)), "b.csv": lines([27, 29], shift=1) + lines(range(30, 60))}
    desk.mine(*(write(desk, name, rows) for name, rows in parts.items()))
    as_released(desk)
    before = held(desk)
    with pytest.raises(PgsluiceError, match=r"has changed.*under another --name"):
        desk.mine(write(desk, changed, parts[changed] + lines([60])))
    assert held(desk) == before


def test_a_changed_file_is_refused_where_nothing_tells_its_baskets(desk):
    desk.mine(desk.file("tea jam\nrye\n", "a.dat"))
    as_released(desk)
    with pytest.raises(PgsluiceError, match=r"has changed.*under another --name"):
        desk.mine(desk.file("tea jam\nrye\noats\n", "a.dat"))
    desk.mine(desk.file("oats\n", "b.dat"))
    assert desk.job("baskets") == 3
