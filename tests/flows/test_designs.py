import json

from ebcost.flows.artifacts import designs_key, summary_key
from ebcost.flows.daily import daily
from ebcost.flows.identity import site_key
from ebcost.site.daily import Site

SYSTEM = '[systems."pump <b>"]\ncomponents = ["seal", "motor"]\nloss_scale = 1e7\n'


def test_each_change_to_a_round_is_published_once(records, new_site, drop):
    site = new_site(settings=SYSTEM)
    daily(str(site))
    drop(site, "pilot.parquet", [("seal", "R1", "2026-01-05", 150, 3), ("motor", "R1", "2026-01-05", 150, 5)])
    daily(str(site))
    daily(str(site))
    versions = [json.loads(artifact["data"]) for artifact in records.artifacts(designs_key(site_key(site)))]
    assert [rows[0]["due"] for rows in versions] == ["pilot", "top-up"]
    assert versions[-1] == Site(site).snapshot().designs
    for page in (records.artifacts(summary_key(site_key(site)))[-1]["data"], (site / "outbox/report.html").read_text()):
        assert "So far the product is" in page
        assert "pump <b>" not in page
