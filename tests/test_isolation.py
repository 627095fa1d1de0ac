import subprocess
import sys

import pytest

# Only the audit event is raised: no socket is opened, so nothing is sent even if the guard is broken.
ANNOUNCE = "import sys; sys.audit('socket.connect', None, ({!r}, 80))"


def test_the_guard_refuses_a_connection_beyond_loopback():
    exec(ANNOUNCE.format("127.0.0.1"))
    with pytest.raises(BaseException, match="loopback only"):
        exec(ANNOUNCE.format("elsewhere.invalid"))


def test_the_guard_holds_in_child_processes():
    child = subprocess.run([sys.executable, "-c", ANNOUNCE.format("elsewhere.invalid")], capture_output=True, text=True)
    assert "loopback only" in child.stderr
