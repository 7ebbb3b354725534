"""What a job has chosen for itself and left out, and the query for its baskets."""

from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.execute(
        """
        ALTER TABLE sluice_internal.result_set
            ADD min_count numeric, ADD max_length integer, ADD max_basket_size integer, ADD choice jsonb,
            ADD left_out_baskets bigint, ADD ignored_for text;
        ALTER TABLE sluice_internal.job_state ADD basket_query text
        """
    )
