"""Runs each section's `python` blocks in order. A `text` block straight after one is what it must print."""

import re

import pytest
from served import ROOT
from test_inspect import RIGHT, mock_model

EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("heading", ["Python", "Inspect AI", "TRL and verl"])
def test_the_examples_run(heading, agent, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    section = (ROOT / "docs/harness.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    examples = EXAMPLE.findall(section)
    names = {"__name__": "example", "model": mock_model(lambda prompt: RIGHT)}
    assert any(shown for _, shown in examples)
    for code, shown in examples:
        exec(code, names)
        assert capsys.readouterr().out == shown
