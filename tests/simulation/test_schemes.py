import numpy as np
import pytest

from ebcost import SettingsError
from ebcost.simulation.mil105e import SEVERITIES
from ebcost.simulation.schemes import parse_scheme

LOT = np.array([1000.0])
ACCEPT, REJECT = 0, 30


def after(counts, scheme="mil105e:1.0"):
    inspector = parse_scheme(scheme, "test").start(1)
    for found in counts:
        inspector.learn(LOT, np.array([found]))
    return inspector


def plan(inspector, lot_size=1000.0):
    n, accept_max = inspector.plan(np.array([lot_size]))
    return n.item(), accept_max.item()


def test_reject_accept_reject_tightens_to_80_accept_on_1():
    assert plan(after([REJECT, ACCEPT])) == (80, 2)
    assert plan(after([REJECT, ACCEPT, REJECT])) == (80, 1)


def test_a_count_in_the_reduced_gap_is_accepted_and_restores_normal():
    assert plan(after([ACCEPT] * 10)) == (32, 2)
    assert plan(after([ACCEPT] * 10 + [1])) == (32, 2)
    assert plan(after([ACCEPT] * 10 + [2])) == (80, 2)


@pytest.mark.parametrize(
    ("counts", "severity"),
    [
        ([REJECT, *[ACCEPT] * 3, REJECT], "tightened"),
        ([REJECT, *[ACCEPT] * 4, REJECT], "normal"),
        ([REJECT, REJECT, *[ACCEPT] * 4], "tightened"),
        ([REJECT, REJECT, *[ACCEPT] * 5], "normal"),
        ([REJECT, REJECT, *[ACCEPT] * 4, REJECT, ACCEPT], "tightened"),
        ([REJECT, REJECT, *[ACCEPT] * 14], "normal"),
        ([REJECT, REJECT, *[ACCEPT] * 15], "reduced"),
        ([ACCEPT] * 9, "normal"),
        ([*[ACCEPT] * 10, REJECT, REJECT], "normal"),
    ],
)
def test_switching_follows_the_standard(counts, severity):
    assert SEVERITIES[after(counts).severity.item()] == severity


def test_the_fifth_rejection_on_tightened_counts_one_stop_and_stays():
    assert after([REJECT] * 6).stops.item() == 0
    stopped = after([REJECT] * 9)
    assert stopped.stops.item() == 1
    assert plan(stopped) == (80, 1)


@pytest.mark.parametrize(
    ("scheme", "lot_size", "expected"),
    [
        ("mil105e:1", 1200, (80, 2)),
        ("mil105e:1", 1201, (125, 3)),
        ("MIL105E:2.5:s-4", 5000, (32, 2)),
        ("mil105e:0.65:III", 10**7, (2000, 21)),
        ("mil105e:1", 1, (1, 0)),
        ("fixed:80:1", 1000, (80, 1)),
        ("fixed:80:1", 50, (50, 1)),
        ("everything", 700, (700, np.inf)),
        ("nothing", 700, (0, 0)),
    ],
)
def test_first_plan_follows_the_lot_size(scheme, lot_size, expected):
    assert plan(after([], scheme), lot_size) == expected


@pytest.mark.parametrize(
    ("text", "remedy"),
    [("mil105e:0.7", "0.65"), ("mil105e:1:IV", "S-1"), ("fixed:80", "fixed:N:ACCEPT_MAX"), (3, "everything")],
)
def test_a_bad_scheme_is_told_what_to_write(text, remedy):
    with pytest.raises(SettingsError, match=f"--compare: .*{remedy}"):
        parse_scheme(text, "--compare")
