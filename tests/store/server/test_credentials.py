"""Which credentials go where, and that none is printed."""

import base64
import sys

import pytest

from inspector import Inspector, InspectorError
from inspector.store.server.address import address_of
from inspector.store.server.headers import WithHeaders
from tests.store.server.stand_in import Reply, stand_in

KEY = "lsv2_pt_0123456789abcdef"


@pytest.mark.parametrize(
    ("url", "is_sent"),
    [
        ("https://agent-1.us.langgraph.app", True),
        ("HTTPS://Agent.LangGraph.App.:443/base/", True),
        ("https://api.host.langchain.com", True),
        ("http://agent-1.us.langgraph.app", False),
        ("https://notlanggraph.app", False),
        ("https://agent.langgraph.app.example.test", False),
        ("https://agent.langgraph.app@example.test", False),
        ("https://example.test/.langgraph.app", False),
        ("https://example.test#.langgraph.app", False),
        ("https://127.0.0.1:2024", False),
    ],
)
@pytest.mark.parametrize("variable", ["LANGGRAPH_API_KEY", "LANGSMITH_API_KEY"])
def test_a_key_in_the_environment_goes_only_to_langchains_hosts(url, is_sent, variable):
    address = address_of(url, {variable: KEY})
    assert address.headers.get("x-api-key") == (KEY if is_sent else None)
    assert KEY not in repr(address)


def test_what_is_typed_comes_before_the_environment():
    url = "https://agent.langgraph.app"
    environment = {"LANGSMITH_API_KEY": "smith", "LANGGRAPH_API_KEY": "graph"}
    assert address_of(url, environment).headers == {"x-api-key": "graph"}
    environment["LGI_HEADERS"] = "X-Api-Key: own\nX-Tenant=acme"
    assert address_of(url, environment).headers == {"x-api-key": "own", "x-tenant": "acme"}
    assert address_of(WithHeaders(url, {"X-API-KEY": "typed"}), environment).headers["x-api-key"] == "typed"


@pytest.mark.parametrize(
    "url",
    [
        "http://",
        f"http://ada:{KEY}/x@127.0.0.1",
        f"http://ada:1/{KEY}@127.0.0.1",
        f"http://127.0.0.1?api_key={KEY}",
        "https://example.test\\.langgraph.app",
        "https://smith.langchain.com/studio/?baseUrl=http://127.0.0.1:2024",
        "http://[::1",
    ],
)
def test_a_doubtful_url_is_refused_and_not_quoted(url):
    with pytest.raises(InspectorError) as refusal:
        address_of(url, {})
    assert KEY not in str(refusal.value)


def test_a_refusal_says_how_to_send_the_key(api, lgi, monkeypatch):
    monkeypatch.setenv("LANGSMITH_API_KEY", KEY)
    api.fault = lambda request: None if request.headers.get("x-api-key") == KEY else Reply(401, {"detail": "No key"})
    lgi("threads", api.url).refused(
        "401 (No key)", "only to LangChain's own", '--header "x-api-key: $LANGSMITH_API_KEY"'
    )
    assert KEY not in repr(api.requests)
    assert lgi("threads", api.url, "--header", f"x-api-key: {KEY}").status == 0
    assert lgi(api.url, "a", "-H", f"x-api-key={KEY}").status == 0
    with Inspector(api.url, headers={"X-Api-Key": KEY}) as server:
        assert server.value("a", "n") == 2
    monkeypatch.setenv("LGI_HEADERS", f"x-api-key: {KEY}")
    assert lgi("show", api.url, "a").status == 0


@pytest.mark.parametrize("status", [401, 403, 500])
def test_a_key_that_the_server_echoes_is_masked(api, status):
    api.fault = lambda _: Reply(status, {"detail": f"Bad token {KEY}"})
    with pytest.raises(InspectorError, match=r"Bad token \*\*\*"):
        Inspector(api.url, headers={"Authorization": f"Bearer {KEY}"})


def test_a_password_and_a_base_path(api, lgi):
    api.histories["a"].pop(0)
    api.threads["a"]["status"] = "interrupted"
    result = lgi("doctor", api.url.replace("//", f"//ada:{KEY}%2F@") + "/agents/v1/", "--json")
    assert result.json[0]["command"] == f"lgi show {api.url}/agents/v1 a 1"
    assert KEY not in result.out + result.err
    basic = "Basic " + base64.b64encode(f"ada:{KEY}/".encode()).decode()
    assert {(each.headers["authorization"], each.path[:11]) for each in api.requests} == {(basic, "/agents/v1/")}


def test_no_redirect_is_followed(api, lgi):
    with stand_in() as other:
        api.fault = lambda _: Reply(307, headers={"location": f"{other.url}/threads/search?token=hunter22"})
        result = lgi("threads", api.url, "--header", f"x-api-key: {KEY}")
        result.refused(f"redirects to {other.url}. ")
        assert other.requests == []
    assert "hunter22" not in result.err


def test_no_address_in_stored_data_or_proxy_for_loopback_is_used(api, lgi, monkeypatch):
    with stand_in() as other:
        monkeypatch.setenv("HTTP_PROXY", other.url)
        monkeypatch.setenv("NO_PROXY", "")
        api.threads["a"]["metadata"]["langgraph_api_url"] = other.url
        api.histories["a"][0]["metadata"]["langgraph_api_url"] = other.url
        api.add("..")
        api.add("a/state?")
        assert "Skipped 2 threads" in lgi("doctor", api.url).err
        assert other.requests == []
    assert {each.path for each in api.requests if "state" in each.path} == {"/threads/a%2Fstate%3F/history"}


@pytest.mark.parametrize("header", [KEY, "x-api-key:", f"x-api-key: {KEY}\nx: y", f"x-api-key: {KEY}é", f"x(y: {KEY}"])
def test_a_bad_header_is_not_quoted(api, lgi, header):
    result = lgi("threads", api.url, "--header", header)
    result.refused("header")
    assert KEY not in result.err
    assert api.requests == []


def test_only_a_server_takes_headers(lgi, db):
    lgi("threads", db, "--header", f"x-api-key: {KEY}").refused("Only a LangGraph server takes headers")


def test_a_missing_driver_gets_its_install_command(api, lgi, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("inspector.store.server.") and "address" not in name]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "httpx", None)
    lgi("threads", api.url).refused("a LangGraph server needs the driver httpx", "pip install '.[server]'")
