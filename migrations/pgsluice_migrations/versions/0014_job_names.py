"""What the planner needs in order to read one job's rows and no others. `sql/70_views.sql` explains it."""

from alembic import op

revision = "0014"
down_revision = "0013"

# By table, the n_distinct of its set_id: a result set is said to have a quarter of the rows, or 200.
SETS = dict.fromkeys(
    ("item", "rejected", "term", "cluster", "cluster_link", "rule_event", "theme_member"), 4.0
)
SETS |= dict.fromkeys(("finding", "finding_event", "period", "timeline", "phrase"), -0.005)
# With so many sets, PostgreSQL 18 too prices a job's look-up as a pass over the index. It still skips.
SETS |= dict.fromkeys(("pattern", "rule"), -0.5)


def upgrade() -> None:
    for table in ("pattern", "rule"):
        op.execute(
            f"""
            DROP INDEX sluice_internal.{table}_set;
            ALTER TABLE sluice_internal.{table} ADD job_name text;
            UPDATE sluice_internal.{table} t SET job_name = s.job_name
            FROM sluice_internal.result_set s WHERE s.id = t.set_id;
            DELETE FROM sluice_internal.{table} WHERE job_name IS NULL;
            ALTER TABLE sluice_internal.{table} ALTER job_name SET NOT NULL;
            CREATE INDEX {table}_set ON sluice_internal.{table} (set_id, job_name)
            """
        )
    # Else a job's patterns look too few to share, and each parallel worker hashes them all.
    op.execute("ALTER TABLE sluice_internal.pattern SET (parallel_workers = 2)")
    for table, sets in SETS.items():
        op.execute(f"ALTER TABLE sluice_internal.{table} ALTER set_id SET (n_distinct = {sets})")
    # The first release took items that are too long for such an index. Their baskets are now rejected.
    op.execute(
        """
        DELETE FROM sluice_internal.item WHERE octet_length(item) > 2600;
        DROP INDEX sluice_internal.item_item;
        CREATE INDEX item_item ON sluice_internal.item (item, set_id)
        """
    )
