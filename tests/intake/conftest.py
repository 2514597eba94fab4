import inspect

import pytest

from ebcost.intake import Columns, read_batch
from ebcost.spec import Spec


@pytest.fixture
def read(tmp_path):
    """Read CSV text, bytes, a path or a DataFrame. `spec` is a family, a Spec, or one of those for each stream."""

    def spec_of(spec, stream):
        spec = spec[stream] if isinstance(spec, dict) else spec
        return Spec(family=spec, cost=1) if isinstance(spec, str) else spec

    def read(source, spec="binomial", file="lots.csv", **columns):
        if isinstance(source, str):
            source = (inspect.cleandoc(source) + "\n" if source.startswith("\n ") else source).encode()
        if isinstance(source, bytes):
            (tmp_path / file).write_bytes(source)
            source = tmp_path / file
        return read_batch(source, Columns.parse(columns), lambda stream: spec_of(spec, stream))

    return read


@pytest.fixture
def counts():
    """A batch that holds nothing, as (stream, lot, inspected, total)."""

    def counts(batch):
        assert batch.held.reason.tolist() == []
        return list(batch.lots[["stream", "lot", "inspected", "total"]].itertuples(index=False, name=None))

    return counts
