"""Format 1: the first ledger. Frozen, like every revision once released; it shares no code with schema.py."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

_RULE_AND_PRIOR = "accept_max accept_min accept_lower accept_upper accept_sd_max prior_mean prior_sd within_sd"


def _key(kind: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, primary_key=True, autoincrement=False) for name in names.split()]


def _required(kind: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names.split()]


def _optional(kind: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names.split()]


def upgrade() -> None:
    _create_record()
    _create_present()


def _create_record() -> None:
    op.create_table(
        "revisions",
        *_key(sa.Integer, "revision"),
        *_required(sa.Text, "kind at code_version summary"),
        *_optional(sa.Text, "file sha256 kept_as reason"),
    )
    op.create_table("settings", *_key(sa.Integer, "id"), *_required(sa.Text, "body"))
    op.create_table(
        "lots",
        *_key(sa.BigInteger().with_variant(sa.Integer, "sqlite"), "id"),
        *_required(sa.Integer, "revision stream_id"),
        *_required(sa.Text, "lot sample"),
        *_optional(sa.Text, "date"),
        *_optional(sa.Double, "lot_size inspected total squares failures outside"),
        *_optional(sa.BigInteger, "row"),
        *_required(sa.Boolean, "voided"),
    )
    op.create_index("lots_by_revision", "lots", ["revision", "stream_id"])
    op.create_table("lot_hashes", *_key(sa.BigInteger, "first_id"), *_required(sa.LargeBinary, "hashes"))
    op.create_table(
        "decisions",
        *_key(sa.Integer, "revision stream_id"),
        *_key(sa.Text, "lot"),
        *_required(sa.Integer, "settings_id"),
        *_required(sa.BigInteger, "stage"),
        *_optional(sa.Text, "date"),
        *_required(sa.BigInteger, "planned_n"),
        *_optional(sa.Double, "inspected total estimate lower upper log_score"),
        *_required(sa.Text, "action flags"),
        *_optional(sa.Double, f"lot_size risk {_RULE_AND_PRIOR}"),
    )
    op.create_table(
        "plans",
        *_key(sa.Integer, "revision stream_id"),
        *_required(sa.Integer, "settings_id"),
        *_required(sa.BigInteger, "stage n"),
        *_optional(sa.Double, f"lot_size risk {_RULE_AND_PRIOR} alpha beta shape rate scale"),
        *_required(sa.Text, "flags"),
    )
    op.create_table(
        "rounds", *_key(sa.Text, "system"), *_key(sa.Integer, "round revision"), *_required(sa.Text, "record")
    )


def _create_present() -> None:
    op.create_table(
        "streams",
        *_key(sa.Integer, "id"),
        sa.Column("key", sa.Text, nullable=False, unique=True),
        *_required(sa.Text, "name family loss learning_key"),
        *_required(sa.Integer, "settings_id"),
        *_optional(sa.Integer, "planned"),
        *_optional(sa.Text, "last_lot last_date last_seen"),
        *_optional(sa.Double, "smallest_lot largest_lot"),
        *_required(sa.Boolean, "silent"),
    )
    op.create_table(
        "states",
        *_key(sa.Integer, "stream_id"),
        *_required(sa.Text, "version"),
        *_required(sa.LargeBinary, "latest"),
        *_optional(sa.LargeBinary, "previous"),
    )
    op.create_table(
        "holds",
        *_key(sa.Integer, "id"),
        *_required(sa.Integer, "revision"),
        *_required(sa.Text, "status kind stream lot file column value reason remedy"),
        *_optional(sa.Text, "sample parked"),
        *_optional(sa.BigInteger, "row"),
        *_optional(sa.Integer, "closed"),
    )
    op.create_index("holds_by_status", "holds", ["status"])
    op.create_table("marks", *_key(sa.Text, "name"), *_required(sa.Text, "value"))
