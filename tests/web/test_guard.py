import re

from branchmem.capture import spool
from branchmem.web.guard import MAX_BODY
from tests.web.serving import tool_call

INGEST = "/api/sessions/observations"


def test_only_health_answers_without_the_token(server):
    described = server.send("GET", "/openapi.json").text
    paths = {*re.findall(r'"(/api/[^"]*)"', described), "/", "/static/main.js", "/openapi.json"}
    assert len(paths) > 15
    for wrong in None, "Bearer nope", "Bearer ", "Basic secret", "secret", "Bearer é":
        for method in "GET", "POST":
            for path in paths - {"/api/health"}:
                assert server.send(method, path, Authorization=wrong).status == 401, path
    assert server.send("GET", "/api/health", Authorization=None).status == 200


def test_the_link_opens_the_page_and_its_cookie_opens_no_data(server):
    assert server.send("GET", "/?token=nope", Authorization=None).status == 401
    page = server.send("GET", "/?token=secret", Authorization=None)
    cookie = page.getheader("Set-Cookie").partition(";")[0]
    assert page.status == 200
    assert "secret" not in cookie
    assert "default-src 'none'" in page.getheader("Content-Security-Policy")
    for path, status in {
        "/static/main.js": 200,
        "/static/..%2Ftoken.py": 404,
        "/api/observations": 401,
        "/api/observations?token=secret": 401,
    }.items():
        assert server.send("GET", path, Authorization=None, Cookie=cookie).status == status, path


def test_foreign_hosts_and_origins_are_refused_even_with_the_token(server):
    for host in "example.com", "127.0.0.1.example.com", "localhost.example.com:80", "":
        assert server.send("GET", "/api/health", Host=host).status == 403, host
    for origin in "https://example.com", "null", "http://127.0.0.1:1", f"{server.url}.example.com":
        assert server.send("GET", "/api/projects", Origin=origin).status == 403, origin
    assert server.send("GET", "/api/projects", Origin=server.url).status == 200


def test_the_near_end_of_a_tunnel_is_not_foreign(server):
    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert server.send("GET", "/api/projects", **tunnel).status == 200


def test_a_body_over_the_limit_is_refused_before_it_is_sent(server):
    response = server.send("POST", INGEST, **{"Content-Length": str(MAX_BODY + 1)})
    assert response.status == 413
    assert "16 MiB" in response.text


def test_a_body_in_chunks_is_held_to_the_same_limit(server):
    chunks = (b" " * 2**20 for _ in range(MAX_BODY // 2**20 + 1))
    assert server.send("POST", INGEST, chunks).status == 413
    assert not spool.entries()


def test_a_body_just_under_the_limit_is_taken(server, repo):
    call = tool_call(repo, tool_response="a line\n" * (MAX_BODY // 8 - 200))
    assert server.post("sessions/observations", call)["captured"]
