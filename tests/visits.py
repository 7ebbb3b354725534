"""The smallest shop with follow-ups, for tests in which every view must have rows."""

VISITS = """
    CREATE TABLE visits AS
    SELECT 'secret-' || n || '-' || at AS id, 1 AS quantity, at, 'secret-buyer-' || n AS buyer,
        (ARRAY['pen', 'ink', 'mug', 'tea', 'pot', 'soil'])[n % 3 * 2 + at] AS item
    FROM generate_series(1, 150) n, generate_series(1, 2) at
"""
COLUMNS = {"basket_column": "id", "item_column": "item", "time_column": "at", "customer_column": "buyer"}
JOB = {"kind": "frequent", "source": "visits", **COLUMNS}
