"""`utally top` on a pseudo-terminal."""
import contextlib
import os
import select
import termios
import time
from collections.abc import Iterator

from engine import pattern
from harness import PATIENCE_S, Bench, Process, Row, Rows, find_program, ready, require, under
from service import keep_busy

ROWS = 10000
QUIET_S = 0.05
# Move, jump to the end, sort, show the interval and the total, filter, and leave the filter.
KEYS = [b"j", b"G", b"s", b"i", b"i", b"/", b"7", b"\x1b"]


class Terminal:
    """The side of a pseudo-terminal where the user is."""

    def __init__(self) -> None:
        self.fd, self.device = os.openpty()
        termios.tcsetwinsize(self.fd, (40, 120))

    def close(self) -> None:
        os.close(self.fd)
        os.close(self.device)

    def read(self, seconds: float) -> bytes:
        return os.read(self.fd, 65536) if select.select([self.fd], [], [], seconds)[0] else b""

    def await_screen(self, text: bytes = b"\x1b") -> float:
        """Reads until `text` has come and the output has paused. Returns when it paused."""
        seen = b""
        while more := self.read(QUIET_S if text in seen else PATIENCE_S / 10):
            seen += more
            last = time.monotonic()
        require(text in seen, f"{text!r} on the screen")
        return last

    def drain(self) -> None:
        while self.read(QUIET_S):
            pass

    def key_seconds(self, key: bytes) -> float:
        start = time.monotonic()
        os.write(self.fd, key)
        return self.await_screen() - start

    def keys_seconds(self) -> list[float]:
        """They follow a refresh at once, so that the next is not taken for an answer."""
        self.drain()
        self.await_screen()
        return [self.key_seconds(key) for key in KEYS]


@contextlib.contextmanager
def run_top(bench: Bench, target: Process, *arguments: str) -> Iterator[tuple[Process, Terminal]]:
    with contextlib.closing(Terminal()) as terminal:
        with Process([bench.utally, "top", *arguments, "-p", target.pid],
                     stdin=terminal.device, stdout=terminal.device,
                     env={"TERM": "xterm-256color", "LANG": "C.UTF-8"}) as utally:
            yield utally, terminal


def first_screen(bench: Bench, title: str, target: Process, *arguments: str) -> Rows:
    def measure() -> list[float]:
        with run_top(bench, target, *arguments) as (utally, terminal):
            return [1000 * (terminal.await_screen(b"quit") - utally.started)]

    yield under(f"The first screen, {title}", bench.medians(measure)[0], 300, " ms")


def crowded(bench: Bench, target: Process, rows: str, *options: str) -> Rows:
    """Every row changes between two refreshes, and none is sampled."""
    def watch() -> None:
        for _ in range(bench.rounds):
            keep_busy(target, ROWS, 1)
            terminal.drain()

    with run_top(bench, target, pattern(ROWS), "--budget", "off", *options) as (utally, terminal):
        terminal.await_screen(b"quit")
        watch()
        yield under(f"CPU at one refresh a second, 10,000 {rows}",
                    utally.cpu_percent(watch), 1, "%")
        yield under(f"The slowest key, 10,000 {rows}",
                    1000 * max(bench.medians(terminal.keys_seconds)), 30, " ms")
        os.write(terminal.fd, b"7")
        terminal.await_screen(str(ROWS).encode())


def top(bench: Bench) -> Rows:
    """How quick the dashboard is."""
    with ready([find_program("java"), "-jar", bench.fixtures / "Churn.jar"]) as jvm:
        yield from first_screen(bench, "a JVM's packs", jvm)
    with bench.subject() as target:
        yield from first_screen(bench, "10 functions", target, pattern(10))
        for kind, rows in ("count", "counters"), ("time", "timers"), ("profile", "methods"):
            yield from crowded(bench, target, rows, "--as", kind)
        for row in crowded(bench, target, "timers and as many methods"):
            yield Row(row.measure, row.value)
