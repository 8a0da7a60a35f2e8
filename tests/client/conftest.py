import asyncio
import os
import threading
import uuid

import pytest
from proctor_client import AsyncClient, Client, Retries
from proxy import Proxy
from served import ADD, QUIZ, own_environment, serve

QUEUE = 8


@pytest.fixture(scope="session")
def server():
    with serve("--max-queued-trials", str(QUEUE), "--max-submission-mb", "1", "--max-submission-files", "10") as server:
        for id in ("demo/add", "doomed"):
            server.seal(id, ADD, 'isolation = "separate"\nfeedback = "full"\n[completion]\nfile = "solution.py"')
        server.seal("demo/quiz", QUIZ)
        yield server


@pytest.fixture
def agent(server, monkeypatch):
    """Puts the server and the agent's token, and no other's, in the environment."""
    for name in set(os.environ) - set(own_environment()):
        monkeypatch.delenv(name)
    monkeypatch.setenv("PROCTOR_URL", server.url)
    monkeypatch.setenv("PROCTOR_TOKEN", server.token("agent"))


@pytest.fixture
def quiz(server):
    """Seals an answer key under a new id."""
    return lambda keys="": server.seal(f"quiz/{uuid.uuid4()}", QUIZ, keys)["id"]


@pytest.fixture
def proxy(server):
    with Proxy(server.url) as proxy:
        yield proxy


@pytest.fixture(params=["sync", "async"])
def connect(request, agent):
    """Makes either client, behind the same blocking calls."""
    loop, opened = asyncio.new_event_loop(), []

    class Blocking:
        def __init__(self, *arguments, **options):
            self.client = AsyncClient(*arguments, **options)

        def __getattr__(self, name):
            call = getattr(self.client, "aclose" if name == "close" else name)
            return lambda *arguments, **options: loop.run_until_complete(call(*arguments, **options))

    def connect(*arguments, times=10, **options):
        kind = Client if request.param == "sync" else Blocking
        opened.append(kind(*arguments, retries=Retries(times, first=0.001, longest=0.01), **options))
        return opened[-1]

    yield connect
    for client in opened:
        client.close()
    loop.close()


@pytest.fixture
def doomed(server):
    """A task and a reply whose trial ends as a real `error`: it sleeps until an admin cancels it."""
    stop = threading.Event()

    def cancel():
        while not stop.wait(0.2):
            for trial in server.trials("doomed"):
                if trial["state"] != "done":
                    server.call("admin", "POST", f"/v1/trials/{trial['id']}/cancel")

    thread = threading.Thread(target=cancel)
    thread.start()
    yield "doomed", "```python\nimport time\ntime.sleep(50)\n```"
    stop.set()
    thread.join()
