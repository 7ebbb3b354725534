"""Two public shops as frames, with the columns basket, item, quantity, at, customer and value."""

import gzip
from pathlib import Path

import polars as pl

ROLES = {
    "basket_column": "basket",
    "item_column": "item",
    "quantity_column": "quantity",
    "time_column": "at",
}


def read(path: Path) -> pl.DataFrame:
    return pl.read_csv(gzip.decompress(path.read_bytes()), infer_schema=False)


def retail(data: Path, both_years: bool = False) -> pl.DataFrame:
    paths = [data / "online-retail-2010.csv.gz"] * both_years + sorted(
        (data / "online-retail").glob("*.csv.gz")
    )
    lines = pl.concat(map(read, paths))
    value = pl.col("Quantity").cast(float) * pl.col("UnitPrice").cast(float)
    return _sales(lines, "InvoiceNo", "StockCode", "Quantity", "InvoiceDate", "CustomerID", value)


def journey(data: Path) -> pl.DataFrame:
    lines = read(data / "complete-journey" / "transactions.csv.gz")
    return _sales(
        lines,
        "basket_id",
        "product_id",
        "quantity",
        "transaction_timestamp",
        "household_id",
        pl.col("sales_value").cast(float),
    )


def _sales(
    lines: pl.DataFrame, basket: str, item: str, quantity: str, at: str, customer: str, value: pl.Expr
) -> pl.DataFrame:
    """A row for each item that a basket holds, the oldest basket first."""
    return (
        lines.with_columns(pl.col(at).str.to_datetime().min().over(basket))
        .group_by(basket=basket, item=item)
        .agg(
            quantity=pl.col(quantity).cast(float).sum(),
            at=pl.col(at).first(),
            customer=pl.col(customer).cast(float).cast(int).min(),
            value=value.sum(),
        )
        .filter(pl.col("quantity") > 0)
        .sort("at", "basket", "item")
    )
