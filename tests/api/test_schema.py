"""Schemathesis finds no server error and no departure from the OpenAPI document, whichever role calls."""

import os
import pickle
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from served import own_environment, serve
from world import populate

ROLES = ["agent", "reviewer", "author", "admin"]
UNFIT_CHECKS = [
    # A schema cannot say that a task must exist, or that exactly one form is given.
    "positive_data_acceptance",
    # These judge the request as it was generated, and `steering` changes it. A batch also answers 200 for bad items.
    "negative_data_rejection",
    "ensure_resource_availability",
    "use_after_free",
]


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def listener():
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{receiver.server_port}/hook"
        receiver.shutdown()


@pytest.fixture(scope="module")
def server():
    with serve() as server:
        yield server


@pytest.fixture(scope="module")
def folder(server, listener, tmp_path_factory):
    folder = tmp_path_factory.mktemp("schemathesis")
    own_tokens = [token["id"] for token in server.call("admin", "GET", "/v1/tokens")["items"]]
    paths, bodies = populate(server, listener)
    world = {
        "paths": paths,
        "bodies": bodies,
        "listener": listener,
        "own_tokens": own_tokens,
        "replies": folder / "replies",
    }
    (folder / "world").write_bytes(pickle.dumps(world))
    return folder


@pytest.mark.parametrize("role", ROLES)
def test_the_server_keeps_to_its_document(server, listener, folder, role):
    options = {
        "header": f"Authorization: Bearer {server.token(role)}",
        "seed": os.environ.get("TEST_SEED") or 1,
        "max-examples": os.environ.get("TEST_EXAMPLES") or 15,
        "checks": "all",
        "exclude-checks": ",".join(UNFIT_CHECKS),
        "max-redirects": 0,
        "request-timeout": 120,
        "suppress-health-check": "all",
        "generation-database": "none",
        "warnings": "off",
    }
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
    command += ["--no-shrink", "--continue-on-failure", *(f"--{name}={value}" for name, value in options.items())]
    hooks = {"SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("steering.py")), "TEST_WORLD": str(folder / "world")}
    status = subprocess.run(command, cwd=folder, env={**own_environment(), **hooks}).returncode
    assert {hook["url"] for hook in server.call("admin", "GET", "/v1/webhooks?limit=1000")["items"]} <= {listener}
    assert status == 0


def test_every_operation_gave_a_success_to_some_role(server, folder):
    paths = server.http.get("/openapi.json").json()["paths"]
    operations = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
    replies = [line.split(" ", 1) for line in (folder / "replies").read_text().splitlines()]
    assert operations - {operation for status, operation in replies if status.startswith("2")} == set()
