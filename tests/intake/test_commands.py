import json
import os
import tomllib
from pathlib import Path

import pytest

from ebcost.cli import main

HISTORY = """\
Goods in
Supplier;Part No.;Batch;Inspection date;Qty inspected;Qty NG
Acme;"B""1";A1;13.01.2026;50;1
Acme;"B""1";A2;14.01.2026;50;3
"""


@pytest.fixture
def ebcost(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(arguments)
        output = capsys.readouterr()
        return stop.value.code, output.out + output.err

    return run


def proposed(ebcost, text):
    Path("history.csv").write_text(text)
    assert ebcost("init", "--from", "history.csv")[0] == 0
    assert ebcost("check", "history.csv")[0] == 0
    return tomllib.loads(Path("ebcost.toml").read_text())


def test_init_never_overwrites(ebcost):
    assert ebcost("init", "plant")[0] == 0
    Path("plant/ebcost.toml").write_text("mine")
    assert ebcost("init", "plant")[0] == 2
    assert Path("plant/ebcost.toml").read_text() == "mine"


def test_init_proposes_columns_family_and_start(ebcost):
    settings = proposed(ebcost, HISTORY)
    assert settings["columns"] == {
        "stream": ["Supplier", "Part No."],
        "lot": "Batch",
        "date": "Inspection date",
        "inspected": "Qty inspected",
        "defective": "Qty NG",
    }
    assert (settings["defaults"]["family"], settings["defaults"]["start"]) == ("binomial", {"mean": 0.04, "sd": 0.0283})


@pytest.mark.parametrize(
    ("text", "family"),
    [
        ("lot,inspected,defective\nA,50,0\n", "binomial"),
        ("lot,inspected,defective\nA,5,5\nB,5,5\n", "binomial"),
        ("date,Status\n2026-01-05,OK\n2026-01-06,NG\n", "binomial"),
        ("lot,exposure,count\nA,2.5,0\n", "poisson"),
        ("lot,value\nA,0\n", "normal"),
        ("sample,diameter\n1,74.03\n1,74.01\n2,73.99\n", "normal"),
        ("G1,G2\n1,2\n3,5\n", "normal"),
        ("lot,Hours,censored\nA,100,1\n", "exponential"),
    ],
)
def test_proposed_settings_work_even_from_a_thin_history(ebcost, text, family):
    assert proposed(ebcost, text)["defaults"]["family"] == family


def test_lifetimes_under_a_plain_header_are_read_as_the_family_asked_for(ebcost):
    Path("history.csv").write_text("lot,value\nA,194\nA,15\nB,41\nB,29\n")
    assert "--family exponential" in ebcost("init", "guessed", "--from", "history.csv")[1]
    assert ebcost("init", "--from", "history.csv", "--family", "exponential")[0] == 0
    defaults = tomllib.loads(Path("ebcost.toml").read_text())["defaults"]
    assert (defaults["family"], set(defaults["start"])) == ("exponential", {"mean", "sd"})
    assert ebcost("check", "history.csv")[0] == 0


@pytest.mark.parametrize(
    ("options", "status", "remedy"),
    [
        (("--from", "history.csv", "--family", "weibull"), 2, "Choose from binomial"),
        (("--from", "history.csv", "--family", "poisson"), 1, "inspected + defects"),
        (("--family", "normal"), 2, "--from FILE"),
    ],
)
def test_a_family_that_cannot_be_used_writes_nothing(ebcost, options, status, remedy):
    Path("history.csv").write_text(HISTORY)
    ended, output = ebcost("init", "plant", *options)
    assert (ended, remedy in output, Path("plant").exists()) == (status, True, False)


def test_measured_streams_each_get_their_own_start(ebcost):
    streams = proposed(ebcost, 'stream,lot,x1,x2\n"a""]",1,9,11\nb,1,999,1001\n')["streams"]
    assert {name: keys["start"]["mean"] for name, keys in streams.items()} == {'a"]': 10, "b": 1000}


def test_an_unrecognised_history_writes_nothing(ebcost):
    Path("history.csv").write_text("who,what\nme,this\n")
    status, output = ebcost("init", "plant", "--from", "history.csv")
    assert (status, "'who', 'what'" in output, Path("plant").exists()) == (1, True, False)


def test_check_writes_nothing_and_says_what_is_held(ebcost):
    ebcost("init")
    Path("day.csv").write_text("lot,inspected,defective\nA,50,1\nB,8,9\n")
    before = sorted(Path().rglob("*"))
    status, output = ebcost("check", "day.csv")
    assert (status, sorted(Path().rglob("*"))) == (1, before)
    assert "day.csv, row 3: defective is 9 but inspected is 8. Lot B of default is held." in output


def test_check_compares_with_the_ledger(ebcost):
    ebcost("init")
    Path("inbox/first.csv").write_text("lot,inspected,defective\nA,50,1\nB,50,1\n")
    os.utime("inbox/first.csv", (0, 0))
    assert ebcost("ingest")[0] == 0
    Path("log.csv").write_text("lot,inspected,defective\nA,50,1\nB,50,3\nC,50,0\n")
    status, output = ebcost("check", "log.csv", "--json")
    assert status == 1
    assert {row["lot"]: row["status"] for row in json.loads(output)} == {"A": "seen before", "B": "held", "C": "new"}
