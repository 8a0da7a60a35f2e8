"""Runs each page's `python` blocks in order. A `text` block straight after one is what it must print."""

import re

import pytest
from served import ROOT
from test_inspect import RIGHT, mock_model

EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", ["python", "inspect", "rewards"])
def test_the_examples_run(page, agent, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = EXAMPLE.findall((ROOT / f"docs/integrations/{page}.md").read_text())
    names = {"__name__": "example", "model": mock_model(lambda prompt: RIGHT)}
    assert any(shown for _, shown in examples)
    for code, shown in examples:
        exec(code, names)
        assert capsys.readouterr().out == shown
