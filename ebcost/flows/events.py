"""What a run tells automations: at most one event of each kind, however many lots and streams it concerns."""

from collections.abc import Sequence

from prefect.events import emit_event

from ebcost.report.wording import counted
from ebcost.site.summary import Summary

LISTED = 100  # keeps an event far below Prefect's size limit
NAMED = 5


def emit_events(site_name: str, site_key: str, summary: Summary, url: str | None) -> None:
    held = [{"stream": stream, "lot": lot, "reason": reason} for stream, lot, reason in summary.new_holds]
    held += [{"file": name, "reason": reason} for name, reason in summary.rejected_files]
    news = {
        "ebcost.lot.rejected": ("rejected lot", _lots(summary.rejected_lots)),
        "ebcost.decision.changed": ("changed decision", _lots(summary.changed_decisions)),
        "ebcost.process.changed": ("changed stream", [{"stream": stream} for stream in summary.changed_processes]),
        "ebcost.data.held": ("new hold", held),
        "ebcost.stream.silent": ("silent stream", [{"stream": stream} for stream in summary.silent_streams]),
    }
    resource = {"prefect.resource.id": f"ebcost.site.{site_key}", "prefect.resource.name": site_name}
    for event, (noun, items) in news.items():
        if items:
            payload = {
                "site": site_name,
                "revision": summary.revision,
                "count": len(items),
                "items": items[:LISTED],
                "text": f"{site_name}: {counted(len(items), noun)}: {_names(items)}",
                "url": url,
            }
            emit_event(event, resource, payload=payload)


def _lots(pairs: Sequence[tuple[str, str]]) -> list[dict[str, str]]:
    return [{"stream": stream, "lot": lot} for stream, lot in pairs]


def _names(items: Sequence[dict[str, str]]) -> str:
    names = (" ".join(value for key, value in item.items() if key != "reason") for item in items[:NAMED])
    return ", ".join(names) + (", ..." if len(items) > NAMED else "")
