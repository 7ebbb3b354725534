"""What the planner needs in order to read one job's rows and no others. `sql/70_views.sql` explains it."""

from alembic import op

revision = "0014"
down_revision = "0013"

NAMED = {"pattern": "job_name, set_id", "rule": "set_id, job_name"}
# By table, the n_distinct of its set_id: a result set is said to have a quarter of the rows, or 200.
SETS = dict.fromkeys(
    ("item", "rejected", "term", "cluster", "cluster_link", "rule_event", "theme_member"), 4.0
)
SETS |= dict.fromkeys(("finding", "finding_event", "period", "timeline", "phrase"), -0.005)


def upgrade() -> None:
    for table, indexed in NAMED.items():
        op.execute(
            f"""
            DROP INDEX sluice_internal.{table}_set;
            ALTER TABLE sluice_internal.{table} ADD job_name text;
            UPDATE sluice_internal.{table} t SET job_name = s.job_name
            FROM sluice_internal.result_set s WHERE s.id = t.set_id;
            ALTER TABLE sluice_internal.{table} ALTER job_name SET NOT NULL;
            CREATE INDEX {table}_set ON sluice_internal.{table} ({indexed})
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
