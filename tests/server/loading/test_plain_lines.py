"""Reading by the stretch gives what reading line by line does."""

import io
import random

import pytest

from pgsluice.errors import PgsluiceError
from pgsluice.loading import delimited, plain_lines, sheet
from pgsluice.loading.options import Options

CELLS = ["tea", "7", "", " ", "crème", 'a"b', '"a,;b"', '"a""b"', '""', "\\", "NA", "?", "\ufeff", "\x0c"]
ODD_CELLS = ['"two\nlines"', '"a"b', '"open', "a\rb"]


def random_file(rng):
    mark, end = rng.choice(",;\t|"), rng.choice(["\n", "\r\n", "\r"])
    lines = [header := mark.join(["order", "item", "note"])]
    odd = ["", mark * 2, header, f"\ufeff{header}", f"1{mark}a{mark}b{mark}", f"1{mark}a"]
    for number in range(rng.randrange(200, 400)):
        cells = [str(number), *rng.choices(CELLS + ODD_CELLS * (rng.random() < 0.005), k=2)]
        lines.append(rng.choice(odd) if rng.random() < 0.005 else mark.join(cells))
    lines += [f"Total{mark}{mark}9"] * (rng.random() < 0.2) + [""] * rng.randrange(3)
    given = rng.choice([{}, {}, {"no_quotes": True}, {"skip_lines": [150]}, {"header": 1}])
    return end.join(lines), Options(separator=mark, **given)


def read(content, options):
    notes = []
    try:
        return list(delimited.read_csv(io.StringIO(content, newline=""), options, notes.append).rows()), notes
    except PgsluiceError:
        return None  # Of two faults, the size of the batches decides which is met first.


def test_rows_line_numbers_notes_and_refusals_are_the_same(monkeypatch):
    monkeypatch.setattr(sheet, "BATCH_CELLS", 20)
    monkeypatch.setattr(plain_lines, "STRETCH", 300)
    files = [random_file(random.Random(seed)) for seed in range(200)]
    stretches, plain_after = [], plain_lines.Lines.plain_after

    def noting(*arguments):
        stretches.append(plain_after(*arguments))
        return stretches[-1]

    monkeypatch.setattr(plain_lines.Lines, "plain_after", noting)
    found = [read(*each) for each in files]
    monkeypatch.setattr(plain_lines.Lines, "plain_after", lambda *_: None)
    assert found == [read(*each) for each in files]
    assert sum(map(bool, stretches)) > 300 and sum(map(bool, found)) > 60


def test_a_fault_after_a_stretch_is_given_its_own_line(sales):
    rows = [f"{number},tea\n" for number in range(400_000)]
    for fault, message in [('7,"tea"s', "has a quote"), ("7", "has 1 of 2 fields")]:
        with pytest.raises(PgsluiceError, match=f"line 400002 {message}"):
            sales.load("".join(["order,item\n", *rows, f"{fault}\n", *rows[:9]]))
