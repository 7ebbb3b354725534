"""The same baskets in every shape, and rows in every container."""

import csv
import gzip
import io
import json
import zipfile
from itertools import zip_longest

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import xlwt

KEYS = ["order_id", "Order ID", "InvoiceNo", "TID", "Receipt", "basket", "Transaction", "id", "k"]
ITEMS = ["item", "Product", "SKU", "product_name", "Article", "Description", "thing"]
LISTS = ["items", "Products", "basket_items", "bought", "Item List"]
QUANTITIES = ["quantity", "Qty", "Units"]

# A shape takes baskets, as lists of items, and a `random.Random`. It gives a header or None, and rows.


def keys(baskets, rng):
    first, form = rng.choice([0, 1, 5001]), rng.choice([int, "T{}".format, "#{:05}".format])
    return [form(number) for number in range(first, first + len(baskets))]


def shuffled(header, rows, rng):
    order = rng.sample(range(len(header)), len(header))
    return [header[at] for at in order], [[row[at] for at in order] for row in rows]


def lines(baskets, rng):
    header = [rng.choice(KEYS), rng.choice(ITEMS), rng.choice(QUANTITIES), "Price"][: rng.randint(2, 4)]
    rows = [
        [key, item, rng.randint(1, 4), len(item) + 0.25][: len(header)]
        for key, basket in zip(keys(baskets, rng), baskets, strict=True)
        for item in basket
    ]
    if rng.random() < 0.3:
        rng.shuffle(rows)
    return shuffled(header, rows, rng)


def first_line_only(baskets, rng):
    repeats_key = rng.random() < 0.5
    rows = [
        [key if repeats_key or not place else None, None if place else "paid", item]
        for key, basket in zip(keys(baskets, rng), baskets, strict=True)
        for place, item in enumerate(basket)
    ]
    return [rng.choice(KEYS), "Status", rng.choice(ITEMS)], rows


def ragged(baskets, rng):
    return None, baskets


def ragged_after_a_key(baskets, rng):
    rows = [[key, *basket] for key, basket in zip(keys(baskets, rng), baskets, strict=True)]
    return rng.choice([None, [rng.choice(KEYS), "Items"]]), rows


def padded(baskets, rng):
    width, padding = max(map(len, baskets)), rng.choice([None, None, "NA", "nan"])
    return None, [[*basket, *[padding] * (width - len(basket))] for basket in baskets]


def padded_under_a_header(baskets, rng):
    _, rows = padded(baskets, rng)
    stem, first = rng.choice([("Item ", 1), ("product", 1), ("", 0), ("V", 1)])
    header = [f"{stem}{first + place}" for place in range(len(rows[0]))]
    fronts = [("Size", map(len, baskets)), (rng.choice(KEYS), keys(baskets, rng)), None]
    if front := rng.choice(fronts):
        return [front[0], *header], [[cell, *row] for cell, row in zip(front[1], rows, strict=True)]
    return header, rows


def one_hot(baskets, rng):
    items = sorted({item for basket in baskets for item in basket})
    yes, no = rng.choice([([1], 0), ([True], False), ([1, 2, 5], 0), (["x"], None), ([1.0], 0.0)])
    rows = [[rng.choice(yes) if item in basket else no for item in items] for basket in baskets]
    if rng.random() < 0.5:
        return shuffled(items, rows, rng)
    return [rng.choice(KEYS), *items], [
        [key, *row] for key, row in zip(keys(baskets, rng), rows, strict=True)
    ]


def list_in_a_cell(baskets, rng):
    write = rng.choice([", ".join, "|".join, ";".join, str, json.dumps])
    rows = [[key, write(basket)] for key, basket in zip(keys(baskets, rng), baskets, strict=True)]
    return shuffled([rng.choice(KEYS), rng.choice(LISTS)], rows, rng)


def arrays(baskets, rng):
    return shuffled(
        [rng.choice(KEYS), rng.choice(LISTS)], [*zip(keys(baskets, rng), baskets, strict=True)], rng
    )


def nested(baskets, rng):
    field, amount = rng.choice(ITEMS), rng.choice(QUANTITIES)
    return arrays([[{field: item, amount: rng.randint(1, 4)} for item in basket] for basket in baskets], rng)


SHAPES = [
    *(lines, first_line_only, ragged, ragged_after_a_key, padded, padded_under_a_header),
    *(one_hot, list_in_a_cell, arrays, nested),
]

# A container takes a header or None, and rows. It gives a file's name and content.


def _grid(header, rows):
    rows = [header, *rows] if header else rows
    return [[json.dumps(cell) if isinstance(cell, list) else cell for cell in row] for row in rows]


def as_csv(header, rows, separator=",", name="sales.csv"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(_grid(header, rows))
    return name, text.getvalue().encode()


def as_semicolons(header, rows):
    return as_csv(header, rows, ";")


def as_gzipped_tsv(header, rows):
    return "sales.tsv.gz", gzip.compress(as_csv(header, rows, "\t")[1])


def as_xlsx(header, rows):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in _grid(header, rows):
        book.active.append(row)
    book.save(content)
    return "sales.xlsx", content.getvalue()


def as_xls(header, rows):
    book, content = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("Sales")
    for line, row in enumerate(_grid(header, rows)):
        for place, cell in enumerate(row):
            sheet.write(line, place, cell)
    book.save(content)
    return "sales.xls", content.getvalue()


def as_parquet(header, rows):
    columns, content = list(zip_longest(*rows)), io.BytesIO()
    # A frame numbers the columns that it has no names for.
    names = header if header and len(header) == len(columns) else list(map(str, range(len(columns))))
    pq.write_table(pa.table(list(map(pa.array, columns)), names), content)
    return "sales.parquet", content.getvalue()


def _records(header, rows):
    fits = header and all(len(row) == len(header) for row in rows)
    return [dict(zip(header, row, strict=True)) for row in rows] if fits else rows


def as_json(header, rows):
    return "sales.json", json.dumps(_records(header, rows), indent=1).encode()


def as_wrapped_json(header, rows):
    return "sales.json", json.dumps({"count": len(rows), "data": _records(header, rows)}).encode()


def as_json_lines(header, rows):
    return "sales.jsonl", "".join(json.dumps(record) + "\n" for record in _records(header, rows)).encode()


CONTAINERS = [
    *(as_csv, as_semicolons, as_gzipped_tsv, as_xlsx, as_xls, as_parquet),
    *(as_json, as_wrapped_json, as_json_lines),
]


def zipped(name, content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"export/{name}", content)
        archive.writestr(f"__MACOSX/export/._{name}", b"\0\5\26\7")
    return "export.zip", packed.getvalue()
