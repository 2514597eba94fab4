"""The published copy of a site's priors, and the summary of each run. The ledger remains the record."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from prefect import get_client
from prefect.client.schemas.actions import ArtifactCreate
from prefect.client.schemas.filters import ArtifactFilter, ArtifactFilterKey
from prefect.client.schemas.sorting import ArtifactSort
from prefect.runtime import flow_run, task_run
from prefect.settings import get_current_settings
from pydantic_core import to_json

from ebcost.report.markdown import escape


def priors_key(site_key: str) -> str:
    return f"ebcost-priors-{site_key}"


def designs_key(site_key: str) -> str:
    return f"ebcost-designs-{site_key}"


def summary_key(site_key: str) -> str:
    return f"ebcost-summary-{site_key}"


class Publisher:
    """Writes one site's artifacts for the current run."""

    def __init__(self, site_name: str, site_key: str) -> None:
        self.site_name = site_name
        self.site_key = site_key
        self._digests: dict[str, str] = {}

    def priors(self, revision: int, plans: pd.DataFrame) -> bool:
        """Publish one table for all streams, unless the server's newest version is this one; say which."""
        first = ["stream", "prior_mean", "prior_sd", "n"]  # the UI has room for about these
        columns = [*first, *plans.columns.drop([*first, "last_seen"])]
        rows = plans[columns].assign(revision=revision).to_dict("records")
        return self._table(priors_key(self.site_key), "Priors and next plans", revision, rows)

    def designs(self, revision: int, rows: Sequence[Mapping[str, Any]]) -> bool:
        """The same for the rounds of all systems."""
        return self._table(designs_key(self.site_key), "Product designs", revision, rows)

    def _table(self, key: str, title: str, revision: int, table: Sequence[Mapping[Any, Any]]) -> bool:
        if not table:
            return False
        rows = to_json(table, inf_nan_mode="null")
        digest = hashlib.sha256(rows).hexdigest()
        if digest == (self._digests.get(key) or self._newest_digest(key)):
            return False
        _create(
            "table",
            key,
            f"{title} of {escape(self.site_name)}, ledger revision {revision}",
            rows.decode(),
            {"site": self.site_name, "revision": str(revision), "sha256": digest},
        )
        self._digests[key] = digest
        return True

    def summary(self, headline: str, markdown: str, revision: int) -> str | None:
        """Publish the run's summary and give its URL; the embedded server has no UI, and so no URL."""
        metadata = {"site": self.site_name, "revision": str(revision)}
        artifact = _create("markdown", summary_key(self.site_key), escape(headline), markdown, metadata)
        settings = get_current_settings()
        ui = settings.ui_url if settings.server.ui.enabled else None
        return f"{ui.rstrip('/')}/artifacts/artifact/{artifact}" if ui else None

    def _newest_digest(self, key: str) -> str | None:
        """Asked of the server, so that a new or restored server is brought up to date too."""
        with get_client(sync_client=True) as client:
            newest = client.read_artifacts(
                artifact_filter=ArtifactFilter(key=ArtifactFilterKey(any_=[key])),
                sort=ArtifactSort.CREATED_DESC,
                limit=1,
            )
        return (newest[0].metadata_ or {}).get("sha256") if newest else None


def _create(kind: str, key: str, description: str, data: str, metadata: dict[str, str]) -> str:
    """Prefect's own helpers would drop the metadata."""
    artifact = ArtifactCreate(
        type=kind,
        key=key,
        description=description,
        data=data,
        metadata_=metadata,
        flow_run_id=flow_run.id,
        task_run_id=task_run.id,
    )
    with get_client(sync_client=True) as client:
        return str(client.create_artifact(artifact).id)
