"""What the bridge learns about a submission and a suite, as events."""

from __future__ import annotations

from ...events import Events


class Findings:
    def __init__(self, events: Events) -> None:
        self._events = events
        self._said: set[str] = set()
        self.test = ""
        self.using: set[str] = set()
        self._comparing: set[str] = set()
        self._weak: set[str] = set()

    def subject_decides(self) -> None:
        """The current test gave the submission an expected value, or left a check to it."""
        if self.test not in self._weak:
            self._weak.add(self.test)
            self._events.weak(self.test)

    def subject_compared(self) -> None:
        self._comparing.add(self.test)
        self.subject_decides()

    def membership_by_iteration(self, name: str) -> None:
        self._advise(
            f"`in` on a {name} is answered by iterating over it, so its __contains__ is barely tested: "
            'to test that, call a named method or set isolation = "shared"'
        )

    def expected_value_passed(self, name: str) -> None:
        self.subject_decides()
        self._advise(f"the tests seem to hand an expected value to the submission's {name}(): compare in the test")

    def conclude(self) -> None:
        tests = self.using - {""}
        if tests and tests <= self._comparing:
            self._advise(
                "every test compares two of the submission's objects, which the submission decides: "
                "also compare their attributes with plain values"
            )

    def _advise(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._events.advice(text)
