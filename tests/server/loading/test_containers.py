"""Archives, the types of Parquet, and graph files that would fail a run."""

import gzip
import io
import zipfile
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pgsluice.errors import PgsluiceError
from pgsluice.loading import files

WORD = "1\tDogs\tdog\tNOUN\t_\t_\t0\troot\t_\t_\n"


def packed(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name.replace("_", "."), member)
    return content.getvalue()


def parquet(column, **options):
    content = io.BytesIO()
    pq.write_table(pa.table({"v": column}), content, **options)
    return content.getvalue()


def test_a_zip_gives_its_files_of_data(sales):
    archive = packed(a_csv="n,item\n1,tea\n", b_csv_gz=gzip.compress(b"n,item\n2,jam\n"), README_md="Read me")
    assert "left out README.md" in sales.load(archive, name=".zip")
    assert "skipped" in sales.load("n,item\n1,tea\n")
    assert sales.rows() == [("1", "tea"), ("2", "jam")]


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        (".zip", lambda content: packed(a_csv=content)),
        (".xlsx", lambda content: packed(a_xml=content)),
        (".csv.gz", gzip.compress),
        (".zip", lambda content: packed(a_csv_gz=gzip.compress(content))),
    ],
)
def test_an_archive_that_unpacks_past_the_limit_is_refused(sales, monkeypatch, name, pack):
    monkeypatch.setattr(files, "UNPACKED_BYTES", 1 << 20)
    with pytest.raises(PgsluiceError, match="unpacks to over 1 MB and over 200 times its size"):
        sales.load(pack(b"1,tea\n" * 1_000_000), name=name)


def test_a_zip_that_is_cut_short(sales):
    with pytest.raises(PgsluiceError, match="damaged or cut short"):
        sales.load(packed(a_csv="n,item\n1,tea\n")[:-30], name=".zip")


def test_sparks_far_dates(sales):
    moments = pa.array([datetime(9999, 12, 31), datetime(1, 1, 2)], pa.timestamp("us"))
    sales.load(parquet(moments, use_deprecated_int96_timestamps=True), name=".parquet")
    assert sales.column("v") == (
        "timestamp without time zone",
        ["9999-12-31 00:00:00", "0001-01-02 00:00:00"],
    )


def test_a_far_date_in_a_struct(sales):
    sales.load(parquet(pa.array([{"at": 2**40}], pa.struct([("at", pa.timestamp("s"))]))), name=".parquet")
    assert sales.column("v") == ("jsonb", ['{"at": "36812-02-20T00:36:16.000"}'])


def test_a_map_of_quantities(sales):
    content = parquet(pa.array([[("tea", 2), ("jam", 1)]], pa.map_(pa.string(), pa.int32())))
    sales.load(content, name=".parquet", list_column="v")
    assert sales.rows() == [("1", "tea", "2"), ("1", "jam", "1")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".parquet", parquet(pa.array([1_704_067_200_123_456_789], pa.timestamp("ns", "UTC")))),
        (".csv", "n,v\n1,2024-01-01T00:00:00.1234567Z\n"),
    ],
    ids=["nanoseconds", "seven digits"],
)
def test_fine_times_are_rounded_with_a_word(sales, name, content):
    assert "v is rounded to microseconds" in sales.load(content, name=name)
    assert sales.column("v") == ("timestamp with time zone", ["2024-01-01 00:00:00.123457+00"])


def test_a_graph_file_that_would_fail_a_run_is_refused_with_the_line(sales):
    with pytest.raises(PgsluiceError, match=r"line 4: expected 10 columns.* 2 of its 3 graphs"):
        sales.load(f"{WORD}\n" + f"{WORD}2\tbark\tVERB\n\n" * 2, name=".conllu")


def test_a_few_bad_graphs_load_with_a_word(sales):
    notes = sales.load("(a / see :ARG0 (b / fox))\n\n" * 2 + "(a / see :ARG0 (a / fox))\n", name=".amr")
    assert "a job will reject 1 of its 3 graphs; line 5" in notes
    assert len(sales.rows()) == 3
