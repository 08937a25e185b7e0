"""Runs one command under caps on time and memory, and measures it."""

import json
import os
import resource
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
GRAPHTIDE = ROOT / "target/release/graphtide"
PEER = ROOT / "target/release/peer"
MOST_BYTES = 20 << 30

Command = Sequence[str | int | float | Path]


@dataclass
class Outcome:
    wall_ms: float
    peak_bytes: int
    stdout: str
    stderr: str
    failure: str | None

    def json(self) -> Any:
        return json.loads(self.stdout.splitlines()[-1])

    def required(self) -> "Outcome":
        if self.failure:
            raise SystemExit(f"{self.failure}\n{self.stderr}")
        return self


def run(command: Command, seconds: float = 600, most_bytes: int = MOST_BYTES) -> Outcome:
    def cap_memory() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, most_bytes))

    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        started = time.perf_counter()
        process = subprocess.Popen(words, stdout=stdout, stderr=stderr, preexec_fn=cap_memory)
        timer = threading.Timer(seconds, process.kill)
        timer.start()
        _, status, usage = os.wait4(process.pid, 0)
        elapsed = time.perf_counter() - started
        timer.cancel()
        process.returncode = os.waitstatus_to_exitcode(status)
        failure = None
        if process.returncode:
            failure = f"over {seconds:g} s" if elapsed >= seconds else f"exit {process.returncode}"
        stdout.seek(0)
        stderr.seek(0)
        return Outcome(elapsed * 1e3, usage.ru_maxrss << 10, stdout.read(), stderr.read(), failure)


def epochs(stats: Path) -> list[dict[str, float]]:
    """The lines of a --stats file."""
    return [json.loads(line) for line in stats.read_text().splitlines()]
