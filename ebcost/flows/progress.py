"""A command's progress bar, for the flow that it calls. A flow's parameters must be JSON, so it cannot be one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_listener: ContextVar[Callable[[int], None]] = ContextVar("listener", default=lambda steps: None)


def advance(steps: int) -> None:
    _listener.get()(steps)


@contextmanager
def reporting_to(listener: Callable[[int], None]) -> Iterator[None]:
    """Have flows that run inside this block call `listener` with each number of steps done."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
