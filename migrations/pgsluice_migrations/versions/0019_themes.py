"""The themes of texts."""

from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.execute(
        """
        ALTER TABLE sluice_internal.job ADD theme_count integer;
        CREATE TABLE sluice_internal.text_vector (
            digest bigint, set_id integer, model bigint NOT NULL, vector bytea NOT NULL,
            PRIMARY KEY (digest, set_id)
        );
        CREATE INDEX text_vector_set ON sluice_internal.text_vector (set_id);
        CREATE TABLE sluice_internal.embedding (set_id integer PRIMARY KEY, model bigint, notice text);
        CREATE TABLE sluice_internal.text_options (
            set_id integer PRIMARY KEY, theme_count integer, keep_names boolean NOT NULL
        );
        CREATE TABLE sluice_internal.theme (
            id bigint PRIMARY KEY, set_id integer NOT NULL, number bigint NOT NULL, size bigint NOT NULL
        );
        CREATE INDEX theme_set ON sluice_internal.theme (set_id);
        CREATE TABLE sluice_internal.theme_member (
            id bigint PRIMARY KEY, set_id integer NOT NULL, graph text NOT NULL, digest bigint NOT NULL,
            arrival bigint NOT NULL, theme_id bigint, typicality float8
        );
        CREATE INDEX theme_member_set ON sluice_internal.theme_member (set_id)
        """
    )
