import os
import signal
import socket
import subprocess
import sys
import time

import pandas as pd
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


SETTINGS = """
[defaults]
family = "binomial"
loss = "lot"
cost = 1
lot_size = 2000
escape_cost = 50
"""


@pytest.fixture
def new_site(tmp_path):
    def make(name="goods-in", settings=""):
        (tmp_path / name / "inbox").mkdir(parents=True)
        (tmp_path / name / "ebcost.toml").write_text(SETTINGS + settings)
        return tmp_path / name

    return make


@pytest.fixture(scope="session")
def drop():
    """Put lots in a site's inbox: a DataFrame, or rows of (stream, lot, date, inspected, defective)."""

    def write(site, name, lots):
        if isinstance(lots, list):
            lots = pd.DataFrame(lots, columns=["stream", "lot", "date", "inspected", "defective"])
        lots.to_parquet(site / "inbox" / name)
        os.utime(site / "inbox" / name, (0, 0))  # a fresh file is taken to be still arriving

    return write


@pytest.fixture(scope="session")
def eventually():
    """Wait for a check to give something true: the server records tasks and events in the background."""

    def wait(check, seconds=120):
        deadline = time.monotonic() + seconds
        while not (found := check()):
            assert time.monotonic() < deadline, "never came true"
            time.sleep(0.2)
        return found

    return wait


class Records:
    """What a server holds, read through its REST API."""

    def __init__(self, url):
        self.url = url

    def request(self, method, path, body=None):
        from prefect.client.orchestration import SyncPrefectClient  # retries while the server's SQLite is busy

        with SyncPrefectClient(self.url) as client:
            return client.request(method, path, json=body)

    def find(self, kind, **query):
        return self.request("POST", f"/{kind}/filter", query).json()

    def artifacts(self, key):
        return self.find("artifacts", artifacts={"key": {"any_": [key]}}, sort="CREATED_DESC")[::-1]

    def of_run(self, kind, run_id):
        if kind == "logs":
            return self.find(kind, logs={"flow_run_id": {"any_": [str(run_id)]}})
        return self.find(kind, flow_runs={"id": {"any_": [str(run_id)]}})

    def runs(self, deployment, *states):
        by_state = {"state": {"type": {"any_": states}}}
        return self.find("flow_runs", deployments={"name": {"any_": [deployment]}}, flow_runs=by_state)


@pytest.fixture(scope="session")
def records_at():
    return Records


@pytest.fixture
def records(prefect_server):
    return Records(prefect_server)


@pytest.fixture
def launch(tmp_path):
    """Start a command in its own process group, with its output in `process.log`; the group ends with the test."""
    started = []
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, and so would its children

    def start(*command, **options):
        log = tmp_path / f"process-{len(started)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", *map(str, command)], stdout=output, stderr=output, process_group=0, **options
            )
        process.log = log
        started.append(process)
        return process

    yield start
    for process in started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGINT)
            process.wait(60)
