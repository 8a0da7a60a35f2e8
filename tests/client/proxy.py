"""Stands between a client and the real server, and does to each request what `faults` says next."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


class Proxy(ThreadingHTTPServer):
    """A fault is `lose_request`, `lose_reply`, `cut_reply`, `bad_gateway` after forwarding, or None for none."""

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), Handler)
        self.upstream = httpx.Client(base_url=upstream, timeout=600, trust_env=False)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.faults = iter(())
        self.paths = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        self.upstream.close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = next(self.server.faults, None)
        self.server.paths.append(self.path.partition("?")[0])
        if fault == "lose_request":
            return
        headers = {"Authorization": self.headers["Authorization"]}
        reply = self.server.upstream.request(self.command, self.path, content=body, headers=headers)
        if fault == "bad_gateway":
            self.send_error(502)
        elif fault != "lose_reply":
            self.send_response(reply.status_code)
            self.send_header("Content-Length", str(len(reply.content)))
            if "Retry-After" in reply.headers:
                self.send_header("Retry-After", reply.headers["Retry-After"])
            self.end_headers()
            self.wfile.write(reply.content[: len(reply.content) // 2] if fault == "cut_reply" else reply.content)

    do_GET = do_POST

    def log_message(self, *_):
        pass
