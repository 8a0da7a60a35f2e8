"""Events that carry what a runner observed, for the service to judge. `verifier/outputs.rs` is the other end."""

from __future__ import annotations

from binascii import b2a_base64

from .events import Events
from .process import Step


class Outputs(Events):
    def step(self, index: int, step: Step) -> None:
        self._send(f'"step","index":{index},"end":"{step.end}","status":{step.status},"data":"{_text(step.data)}"')

    def file(self, path: str, data: bytes) -> None:
        self._send(f'"file","path":{self._quote(path)},"data":"{_text(data)}"')


def _text(data: bytes) -> str:
    return b2a_base64(data, newline=False).decode()
