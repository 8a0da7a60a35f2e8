"""A real `proctor serve` for the Python suites, on loopback and with a PostgreSQL of its own."""

import io
import os
import subprocess
import tarfile
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("TEST_PROCTOR_BINARY") or ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug/proctor"
PATIENCE = 600

ADD = {
    "prompt.md": "Write add(a, b).\n",
    "workspace/solution.py": "",
    "reference/solution.py": "def add(a, b):\n    return a + b\n",
    "hidden/test_add.py": "from solution import add\n\ndef test_add():\n    assert add(2, 3) == 5\n",
}
QUIZ = {"prompt.md": "How many moons has Mars?\n", "hidden/key.json": '{"moons": 2}'}


def packed(files):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for path, text in files.items():
            entry = tarfile.TarInfo(path)
            entry.size = len(text.encode())
            tar.addfile(entry, io.BytesIO(text.encode()))
    return archive.getvalue()


def own_environment():
    """Leaves out the settings of whoever runs the tests, so that none reaches a real installation or a proxy."""
    ignored = [name for name in os.environ if name.startswith("PROCTOR_") or name.lower().endswith("_proxy")]
    return {name: value for name, value in os.environ.items() if name not in (*ignored, "DATABASE_URL")}


class Server:
    def __init__(self, url, data):
        self.url, self.data = url, data
        self.http = httpx.Client(base_url=url, timeout=PATIENCE, trust_env=False)

    def token(self, role):
        return (self.data / "tokens" / role).read_text().strip()

    def call(self, role, method, path, **options):
        reply = self.http.request(method, path, headers={"Authorization": f"Bearer {self.token(role)}"}, **options)
        assert reply.is_success, f"{method} {path}: {reply.text}"
        return reply.json()

    def seal(self, id, files, keys=""):
        verifier = "answer" if "hidden/key.json" in files else "pytest"
        folder = {**files, "task.toml": f'id = "{id}"\nverifier = "{verifier}"\n{keys}'}
        seal = self.call("author", "POST", f"/v1/tasks?wait={PATIENCE}", content=packed(folder))
        assert seal["state"] == "sealed", seal
        return seal

    def trials(self, task):
        return self.call("reviewer", "GET", "/v1/trials", params={"task": task, "limit": 1000})["items"]


@contextmanager
def serve(*flags):
    with tempfile.TemporaryDirectory() as folder, open(Path(folder, "log"), "w+") as log:
        data = Path(folder, "data")
        command = [BINARY, "serve", "--data-dir", data, "--listen", "127.0.0.1:0", *flags]
        environment = {**own_environment(), "PROCTOR_DRAIN_SECONDS": "0", "PROCTOR_POOL_SIZE": "0"}
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, env=environment, text=True) as process:
            try:
                first = process.stdout.readline()
                assert first.startswith("Proctor is listening on "), Path(log.name).read_text()
                server = Server(first.split()[-1], data)
                until(lambda: server.http.get("/readyz").is_success)
                yield server
            finally:
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(120)
                process.kill()
                print(*[line for line in Path(log.name).read_text().splitlines() if "ERROR" in line][-30:], sep="\n")


def until(check):
    end = time.monotonic() + PATIENCE
    while not (found := check()):
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.1)
    return found
