"""Start and stop a Prefect server with its UI."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import httpx
from prefect.settings import get_current_settings

from ebcost.errors import EbcostError, SettingsError
from ebcost.flows.gate import is_loopback


def api_url(host: str, port: int) -> str:
    """Where this machine reaches a server that listens on `host`."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}/api" if ":" in host else f"http://{host}:{port}/api"


def is_up(url: str) -> bool:
    try:
        return httpx.get(f"{url}/health", trust_env=False).is_success
    except httpx.TransportError:
        return False


@contextmanager
def running_server(host: str, port: int) -> Iterator[str]:
    """Run the server in a child process for the length of the block, and give its API's URL."""
    settings = get_current_settings()
    if not is_loopback(host) and not settings.server.api.auth_string:
        raise SettingsError(
            f"Listening on {host} would let anyone who can reach it run code on this machine. "
            "Set PREFECT_SERVER_API_AUTH_STRING to user:password, or listen on 127.0.0.1."
        )
    _check_free(host, port)
    defaults = {
        "PREFECT_SERVER_UI_API_URL": "/api",  # whatever name and port the browser used
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(settings.home / "ui"),  # the installed package may be read-only
    }
    process = subprocess.Popen(
        [
            *(sys.executable, "-P", "-m", "uvicorn", "--factory", "ebcost.flows.gate:create_app"),
            *("--host", host, "--port", str(port), "--log-level", "error", "--timeout-graceful-shutdown", "5"),
        ],
        env={**defaults, **os.environ, **settings.to_environment_variables(exclude_unset=True)},
        process_group=0,  # Ctrl-C must stop the runs first, while the server can still record that
    )
    try:
        url = api_url(host, port)
        _wait_until_up(url, process, settings.server.ephemeral.startup_timeout_seconds)
        yield url
    finally:
        process.terminate()
        try:
            process.wait(timeout=20)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def _check_free(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise SettingsError(
            f"Cannot listen on {host}, port {port}: {os.strerror(error.errno or 0)}. Choose another with --port, or, "
            f"to share a Prefect server that is already there, set PREFECT_API_URL={api_url(host, port)}."
        ) from None


def _wait_until_up(url: str, process: subprocess.Popen[bytes], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not is_up(url):
        if process.poll() is not None:
            raise EbcostError("The Prefect server stopped while starting; its own message is above.")
        if time.monotonic() > deadline:
            raise EbcostError(
                f"The Prefect server did not start within {seconds} s. "
                "Raise PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS on a slow machine."
            )
        time.sleep(0.2)
