import os

import httpx
import pytest
from prefect import get_client
from prefect.settings import temporary_settings
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from ebcost.errors import EbcostError, SettingsError
from ebcost.flows.connection import announced, served_url, using_server
from ebcost.flows.identity import site_key
from ebcost.flows.server import running_server

FOREIGN = "http://elsewhere.invalid"


def test_other_origins_cannot_write_even_without_a_preflight(prefect_server):
    def create(name, origin):
        return httpx.post(f"{prefect_server}/flows/", content=f'{{"name": "{name}"}}', headers={"Origin": origin})

    assert create("foreign", FOREIGN).status_code == 403
    assert create("from-a-file", "null").status_code == 403
    assert httpx.get(f"{prefect_server}/flows/name/foreign").status_code == 404
    assert create("own", prefect_server.removesuffix("/api")).status_code == 201


def test_a_foreign_name_for_loopback_is_refused(prefect_server):
    assert httpx.get(f"{prefect_server}/hello", headers={"Host": "elsewhere.invalid"}).status_code == 403
    assert httpx.get(f"{prefect_server}/hello", headers={"Host": "localhost:4200"}).status_code == 200


def test_other_origins_cannot_listen_to_events(prefect_server):
    url = prefect_server.replace("http", "ws") + "/events/out"
    with pytest.raises(InvalidStatus, match="403"):
        connect(url, origin=FOREIGN, subprotocols=["prefect"])
    with connect(url, subprotocols=["prefect"]) as socket:
        assert socket.subprotocol == "prefect"


def test_listening_beyond_loopback_needs_a_password(monkeypatch, free_port):
    monkeypatch.setattr("ebcost.flows.server._check_free", lambda *_: pytest.fail("went on to listen"))
    with pytest.raises(SettingsError, match="PREFECT_SERVER_API_AUTH_STRING"), running_server("0.0.0.0", free_port()):
        pass


def test_a_taken_port_is_explained(prefect_server):
    port = httpx.URL(prefect_server).port
    with pytest.raises(SettingsError, match="--port"), running_server("127.0.0.1", port):
        pass


def test_a_wrong_path_is_explained_without_showing_the_password(prefect_server):
    url = prefect_server.replace("//", "//user:secret@") + "/wrong"
    with pytest.raises(EbcostError, match=r"404.*ends in /api") as error, using_server(url):
        pass
    assert "secret" not in str(error.value)


def test_a_web_proxy_is_not_asked_for_a_server_on_loopback(prefect_server, free_port, monkeypatch):
    proxy = f"http://127.0.0.1:{free_port()}"
    monkeypatch.setattr(os, "environ", {**os.environ, "http_proxy": proxy, "no_proxy": "intranet"})
    with using_server(prefect_server):
        assert (os.environ["http_proxy"], os.environ["no_proxy"]) == (proxy, "intranet,127.0.0.1")


@pytest.mark.slow
def test_a_server_with_a_password_admits_only_those_who_know_it(prefect_server, tmp_path, free_port):
    locked = {
        "server.api.auth_string": "qa:secret",
        "server.database.connection_url": f"sqlite+aiosqlite:///{tmp_path}/db",
    }
    with temporary_settings(locked), running_server("127.0.0.1", free_port()) as url:
        with using_server(url), get_client(sync_client=True) as client:
            assert client.hello().is_success
        guess = temporary_settings({"api.auth_string": "qa:guess"})
        with guess, pytest.raises(EbcostError, match="PREFECT_API_AUTH_STRING"), using_server(url):
            pass


def test_a_server_is_announced_only_while_it_is_served(tmp_path):
    site_key(tmp_path)
    with announced(tmp_path, "http://127.0.0.1:1/api"):
        assert served_url(tmp_path) == "http://127.0.0.1:1/api"
        with pytest.raises(SettingsError, match="already running"), announced(tmp_path, "http://127.0.0.1:2/api"):
            pass
    (tmp_path / ".ebcost/serve.url").write_text("left by a killed process")
    assert served_url(tmp_path) is None
