"""The child process of the pipe transport, without NetLogo."""

import json
import subprocess
import sys


def test_child_replies_once_per_line_and_exits_at_end_of_input(home):
    request = b'["learner-count",0,[],null,[["born",0,0,"turtle 0"]]]'
    lines = [b"", b"\2\xff\0\r", b"[" * 10**6, b'"' + b"x" * 10**7, request[:20], request]
    command = [sys.executable, "-m", "pyimos_bridge.child"]
    result = subprocess.run(command, input=b"\n".join(lines), capture_output=True, timeout=60)
    replies = [json.loads(line.removeprefix(b"\2")) for line in result.stdout.splitlines()]
    assert [reply[0] for reply in replies] == [None] * 5 + [0]
    assert result.returncode == 0
