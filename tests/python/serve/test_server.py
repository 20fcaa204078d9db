"""The real server, on loopback."""

import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis_jsonschema import from_schema

from basketry.cli import main
from basketry.serve.schemas import MAX_BODY_BYTES, MAX_EVENTS
from benchmarks.http_load import connect_to, encode_request, generate_load, send_request, start_server
from shops import SAUCE, SPAGHETTI, copy_workspace

KNOWN_VALUES = {
    "user_id": ["u001", "u150"],
    "task": ["cart", "session"],
    "list": ["top", "click", "order"],
    "product_id": [SPAGHETTI],
    "categories": [["Dairy"]],
    **{name: [[SPAGHETTI, "p07"], ["p07"]] for name in ("cart", "session", "exclude", "candidates")},
}


def create_client(server):
    return httpx.Client(base_url=f"http://127.0.0.1:{server.port}", timeout=60, trust_env=False)


@pytest.fixture(scope="module")
def log_path(tmp_path_factory):
    return tmp_path_factory.mktemp("server") / "server.log"


@pytest.fixture(scope="module")
def client(experiment_shop, log_path):
    with start_server(experiment_shop.directory, log_path) as server, create_client(server) as client:
        yield client


def test_get_and_post_equal_python_api(client, experiment_shop):
    expected = experiment_shop.recommend("u003", [SPAGHETTI, "p07"], size=4, exclude=[SAUCE])
    parameters = {"user_id": "u003", "cart": [SPAGHETTI, "p07"], "size": 4, "exclude": [SAUCE]}
    body = client.post("/v1/recommend", json=parameters).json()
    assert body["run_id"] == client.get("/health").json()["run_id"] == experiment_shop.list_runs()["run_id"][0]
    expected["reason_parameters"] = expected["reason_parameters"].map(json.loads)
    expected = expected.drop(columns=["user_id", "list", "rank", "order_id", "session_id", "task"])
    assert body["products"] == expected.astype(object).where(expected.notna(), None).to_dict("records")
    assert client.get("/v1/recommend", params=parameters).json() == body
    assert client.get("/v1/recommend", params=parameters | {"cart": f"{SPAGHETTI},p07"}).json() == body


def test_session_steps_take_three_forms(client, experiment_shop):
    steps = ["p07", ["p08", "order"], {"product_id": SPAGHETTI, "event_type": "cart"}]
    products = client.post("/v1/recommend", json={"session": steps}).json()["products"]
    expected = experiment_shop.recommend(session=["p07", ("p08", "order"), (SPAGHETTI, "cart")], list_name="click")
    assert [product["product_id"] for product in products] == list(expected["product_id"])


@pytest.mark.parametrize(
    ("path", "method"), [("/v1/recommend", "post"), ("/v1/recommend", "get"), ("/v1/related", "get")]
)
def test_requests_generated_from_openapi_schema_never_fail(client, path, method):
    document = client.get("/openapi.json").json()
    operation, schemas = document["paths"][path][method], document["components"]["schemas"]
    if method == "post":
        schema = schemas["RecommendBody"] | {"components": document["components"]}
    else:
        properties = {parameter["name"]: parameter["schema"] for parameter in operation["parameters"]}
        schema = {"type": "object", "properties": properties, "additionalProperties": False}
    known = {name: st.sampled_from(values) for name, values in KNOWN_VALUES.items() if name in schema["properties"]}
    statuses = set()

    @settings(max_examples=40, suppress_health_check=list(HealthCheck))
    @given(from_schema(schema), st.fixed_dictionaries({}, optional=known))
    def send_generated_request(generated, overrides):
        parameters = {name: value for name, value in (generated | overrides).items() if value is not None}
        response = client.request(method, path, **{"json" if method == "post" else "params": parameters})
        statuses.add(response.status_code)
        if response.status_code == 200:
            assert all(row.keys() == schemas["Product"]["properties"].keys() for row in response.json()["products"])
        else:
            assert (response.status_code, response.json()["field"] in schema["properties"]) == (422, True)

    send_generated_request()
    assert 200 in statuses


@pytest.mark.parametrize(
    ("body", "status", "field"),
    [
        ({"size": 0}, 422, "size"),
        ({"size": 10**30}, 422, "size"),
        ({"cart": "p01"}, 422, "cart"),
        ({"cart": ["p01"] * (MAX_EVENTS + 1)}, 422, "cart"),
        ({"session": [["p01", "wish"]]}, 422, "session"),
        ({"user_id": {}}, 422, "user_id"),
        ({"at": "soon"}, 422, "at"),
        ({"list": "best"}, 422, "list"),
        ({"exlude": []}, 422, "exlude"),
        ([], 422, "body"),
        (b"{", 422, "body"),
        (b"\xff\xfe\xfd", 400, "body"),
        (b" " * (MAX_BODY_BYTES + 1), 413, "body"),
        (iter([b" " * MAX_BODY_BYTES] * 2), 413, "body"),
    ],
    ids=lambda value: str(value)[:20] if not hasattr(value, "__next__") else "chunked",
)
def test_bad_request_names_field(client, body, status, field):
    content = json.dumps(body) if isinstance(body, dict | list) else body
    response = client.post("/v1/recommend", content=content, headers={"content-type": "application/json"})
    assert (response.status_code, response.json()["field"]) == (status, field)


def test_foreign_host_is_refused_and_no_cors_header_is_sent(client):
    assert client.get("/v1/recommend", headers={"host": "localhost.example.com"}).json()["field"] == "Host"
    response = client.get("/v1/recommend", headers={"origin": "https://example.com"})
    assert response.status_code == 200 and "access-control-allow-origin" not in response.headers


def test_metrics_and_log_hold_no_user_id(client, log_path):
    for path in ("/v1/recommend?user_id=u123", "/v1/recommend?user_id=u123&size=u123", "/u123"):
        client.get(path)
    metrics = client.get("/metrics").text
    assert 'basketry_request_duration_seconds_count{route="/v1/recommend",status="200"}' in metrics
    assert "GET /v1/recommend 200" in log_path.read_text()
    assert "u123" not in metrics + log_path.read_text()


def test_openapi_page_needs_no_network(client):
    assert "://" not in client.get("/docs").text
    assert client.get("/docs/static/swagger-ui-bundle.js").status_code == 200


def test_public_host_without_token_is_refused(cart_shop, monkeypatch, capsys):
    monkeypatch.delenv("BASKETRY_TOKEN", raising=False)
    assert main(["serve", "--host", "0.0.0.0", "--out", str(cart_shop.directory)]) == 2
    assert "BASKETRY_TOKEN" in capsys.readouterr().err


def test_port_in_use_is_one_error(client, cart_shop, capsys):
    assert (
        main(["serve", "--port", str(client.base_url.port), "--workers", "1", "--out", str(cart_shop.directory)]) == 1
    )
    assert "Choose another --port" in capsys.readouterr().err


def test_workers_check_token_and_share_metrics(cart_shop, tmp_path, monkeypatch):
    monkeypatch.setenv("BASKETRY_TOKEN", "secret")
    with (
        start_server(cart_shop.directory, tmp_path / "log", 2) as server,
        create_client(server) as client,
    ):
        assert client.get("/health").status_code == 200
        assert generate_load(server.port, [encode_request({})], 40, 8).failure_count == 40
        assert client.get("/v1/recommend", headers={"authorization": "Bearer secre"}).status_code == 401
        client.headers["authorization"] = "Bearer secret"
        assert client.get("/v1/recommend").status_code == 200
        assert '_count{route="/v1/recommend",status="401"} 41.0' in client.get("/metrics").text
    assert server.process.returncode == 0


def test_new_run_rollback_and_sigterm_fail_no_request(cart_shop, tmp_path):
    shop, request = copy_workspace(cart_shop, tmp_path / "copy"), encode_request({"cart": [SPAGHETTI]})
    with start_server(shop.directory, tmp_path / "log") as server, create_client(server) as client:
        first_run, finished = client.get("/health").json()["run_id"], []
        with ThreadPoolExecutor(1) as pool:
            load = pool.submit(generate_load, server.port, [request], 20_000, 2, 100, lambda: bool(finished))
            try:
                shop.score()
                assert client.get("/health").json()["run_id"] > first_run
                assert shop.rollback() == client.get("/health").json()["run_id"] == first_run
            finally:
                finished.append(True)
        assert load.result().latencies and load.result().failure_count == 0

        with connect_to(server.port) as connection:
            connection.sendall(request[:-5])
            server.process.send_signal(signal.SIGTERM)
            # Past the period in which new requests are still accepted.
            time.sleep(1.4)
            assert send_request(connection, request[-5:])[0] == 200
        assert server.process.wait(30) == 0


def test_excluded_pair_wins_over_pin(client):
    lists = {
        user_id: client.get("/v1/recommend", params={"user_id": user_id, "cart": "p07"}).json()["products"]
        for user_id in ("u003", "u005", "no events")
    }
    assert lists.pop("u003")[0]["product_id"] == "p60"
    for user_id, products in lists.items():
        assert len(products) == 10 and "p60" not in [product["product_id"] for product in products]
        parameters = {"user_id": user_id, "cart": "p07", "candidates": "p60,p59"}
        assert [row["product_id"] for row in client.get("/v1/recommend", params=parameters).json()["products"]] == [
            "p59"
        ]
