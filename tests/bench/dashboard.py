"""`utally top` on a pseudo-terminal."""
import contextlib
import os
import select
import termios
import time
from collections.abc import Iterator

from engine import pattern
from harness import PATIENCE_S, Bench, Process, Rows, require, under
from service import keep_busy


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

    def await_text(self, text: bytes) -> None:
        seen = b""
        while text not in seen:
            more = self.read(PATIENCE_S / 10)
            require(bool(more), f"{text!r} on the screen")
            seen += more

    def await_quiet(self) -> None:
        while self.read(0.05):
            pass

    def key_seconds(self, key: bytes) -> float:
        self.await_quiet()
        start = time.monotonic()
        os.write(self.fd, key)
        self.await_text(b"\x1b")
        return time.monotonic() - start


@contextlib.contextmanager
def run_top(bench: Bench, target: Process, functions: int) -> Iterator[tuple[Process, Terminal]]:
    """Gives the dashboard once its first row is on the screen."""
    with contextlib.closing(Terminal()) as terminal:
        with Process([bench.utally, "top", pattern(functions), "-p", target.pid],
                     stdin=terminal.device, stdout=terminal.device,
                     env={"TERM": "xterm-256color", "LANG": "C.UTF-8"}) as utally:
            terminal.await_text(b"fn_")
            yield utally, terminal


def top(bench: Bench) -> Rows:
    """How quick the dashboard is."""
    def first_screen() -> list[float]:
        with run_top(bench, target, 10) as (utally, _):
            return [1000 * utally.age()]

    def watch() -> None:
        for _ in range(bench.rounds):
            keep_busy(target, 10000, 1)
            terminal.read(0)

    with bench.subject() as target:
        yield under("The first screen", bench.medians(first_screen)[0], 300, " ms")
        with run_top(bench, target, 10000) as (utally, terminal):
            target.ask("sweep 10000 1")
            time.sleep(1.5)
            terminal.await_quiet()
            yield under("CPU at one refresh a second with 10,000 rows",
                        utally.cpu_percent(watch), 1, "%")
            keys = bench.medians(lambda: [terminal.key_seconds(key) for key in (b"j", b"s")])
            yield under("A key answered with 10,000 rows, the slower of moving and sorting",
                        1000 * max(keys), 30, " ms")
