"""What `load` needs to replace one file's rows."""

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    pass
