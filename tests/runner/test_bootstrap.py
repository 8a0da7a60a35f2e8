import subprocess
import sys
from pathlib import Path

import pytest
from proctor_runner.supervisor.wire import CUT_OFF

BOOTSTRAP = Path(__file__).parents[2] / "sandbox-images/runner/bootstrap.py"


@pytest.mark.parametrize("sent", [b"", b"\0\0\0\x09half"])
def test_a_container_whose_service_falls_silent_ends_by_itself(sent):
    impatient = BOOTSTRAP.read_text().replace("MAX_SILENCE_SECONDS = 120", "MAX_SILENCE_SECONDS = 0.1")
    with subprocess.Popen([sys.executable, "-c", impatient], stdin=subprocess.PIPE, bufsize=0) as container:
        container.stdin.write(sent)
        assert container.wait(60) == CUT_OFF
