import os
import socket

import pytest

os.environ["DO_NOT_TRACK"] = "1"  # a test module may import Prefect before ebcost.flows


@pytest.fixture(scope="session")
def free_port():
    def find():
        with socket.create_server(("127.0.0.1", 0)) as probe:
            return probe.getsockname()[1]

    return find


@pytest.fixture
def bare_env(tmp_path):
    """The environment of a user who has never configured Prefect, for child processes."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("PREFECT_", "DO_NOT_TRACK"))}
    return kept | {"PREFECT_HOME": str(tmp_path / "prefect-home")}


@pytest.fixture(scope="session")
def prefect_server(tmp_path_factory, free_port):
    """The API URL of one real server with its UI; flows in this process and in its children use it."""
    from prefect.context import refresh_global_settings_context
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    from ebcost.flows.environment import apply_defaults
    from ebcost.flows.server import running_server

    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("PREFECT_")]:
            patch.delenv(name)
        patch.setenv("PREFECT_HOME", str(tmp_path_factory.mktemp("prefect-home")))
        refresh_global_settings_context()
        apply_defaults()
        with running_server("127.0.0.1", free_port()) as url:
            patch.setenv("PREFECT_API_URL", url)
            refresh_global_settings_context()
            yield url
            APILogWorker.drain_all()
            EventsWorker.drain_all()
    refresh_global_settings_context()
