"""The Prefect settings that ebcost wants, wherever the user has not chosen otherwise."""

import logging
import os
from ipaddress import ip_address
from urllib.request import getproxies

from ebcost.errors import EbcostError

DEFAULTS = {
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    # Prefect's own default lets any web page call the API.
    "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": "",
    # Recorded one at a time, task runs fall behind, and the embedded server drops its backlog at exit.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "100",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_READ_BATCH_SIZE": "100",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    # Otherwise on only while Prefect's stock profile is the active one.
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",
    # A first start compiles bytecode and builds the database, which can outlast Prefect's 20 seconds.
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "180",
}


def apply_defaults() -> None:
    """Put the defaults in the environment, where the servers and workers that we start inherit them."""
    os.environ.setdefault("DO_NOT_TRACK", "1")  # read while Prefect is being imported

    from prefect.settings import get_current_settings

    # Prefect knows what was set in any of its sources: environment, .env, prefect.toml, pyproject.toml, profile.
    chosen = get_current_settings().to_environment_variables(exclude_unset=True)
    for name, value in DEFAULTS.items():
        if name not in chosen:
            os.environ.setdefault(name, value)

    from prefect.context import refresh_global_settings_context

    refresh_global_settings_context()
    logging.getLogger("prefect.flow_runs").addFilter(_is_news)


def _is_news(record: logging.LogRecord) -> bool:
    """When a deployed run has said plainly why it failed, Prefect says so again as "unexpected", with a traceback."""
    error = record.exc_info[1] if record.exc_info else None
    return not (isinstance(error, EbcostError) and str(record.msg).startswith("Engine execution exited"))


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def bypass_proxy(host: str) -> None:
    """A company's web proxy cannot reach this machine's loopback, and should not see what is sent there."""
    proxies = getproxies()
    exempt = proxies.pop("no", "").split(",")
    if proxies and is_loopback(host) and not {host, "*"} & set(exempt):
        # Naming any proxy variable hides the system's proxy settings, so those are carried over.
        os.environ.update({f"{scheme}_proxy": address for scheme, address in proxies.items()})
        os.environ["no_proxy"] = ",".join(filter(None, [*exempt, host]))
