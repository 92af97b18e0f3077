"""Running for long as an exporter, each backend's cost, and reading recordings."""
import contextlib
import http.client
import json
import os
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Iterator

import tools
from engine import VERBS, pattern
from harness import (MB, Bench, Process, Row, Rows, await_true, figure, find_program, free_port,
                     ready, require, timed, under)


def keep_busy(target: Process, functions: int, seconds: int) -> None:
    """Changes every figure once a second."""
    for _ in range(seconds):
        time.sleep(max(0, 1 - target.ask(f"sweep {functions} 1") / 1e9))


def scrape(port: int) -> bytes:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", "/metrics")
        return connection.getresponse().read()


def exporter(bench: Bench) -> Rows:
    """Scrapes, and CPU while reporting."""
    port = free_port()
    with bench.subject() as target:
        with tools.utally(bench, target, "count", pattern(10000), "-o", f"prometheus::{port}"):
            target.ask("sweep 10000 1")
            require(scrape(port).count(b"fn_") >= 10000, "10,000 series")
            [seconds] = bench.medians(lambda: [timed(lambda: scrape(port))])
        yield under("A scrape of 10,000 series", 1000 * seconds, 50, " ms")

        for command, verb in VERBS.items():
            with tools.utally(bench, target, command, pattern(1000), "-i", 1, budget="5") as utally:
                keep_busy(target, 1000, 1)
                yield under(f"CPU at one report a second, {verb} 1,000 functions",
                            utally.cpu_percent(lambda: keep_busy(target, 1000, bench.rounds)), 0.5,
                            "%")


def growth_rows(name: str, utally: Process, steps: Iterator[object], warm_up: int) -> Rows:
    def sizes() -> tuple[float, int]:
        time.sleep(0.5)  # links are closed in the background
        return (utally.memory() + utally.kernel_memory()) / MB, len(utally.descriptors())

    for _ in range(warm_up):
        next(steps)
    memory, descriptors = sizes()
    for _ in steps:
        pass
    new_memory, new_descriptors = sizes()
    yield under(f"Growth in memory over {name}", new_memory - memory, 0.5, " MB")
    yield Row(f"Growth in descriptors over {name}", str(new_descriptors - descriptors), "0",
              new_descriptors <= descriptors)


def endurance(bench: Bench) -> Rows:
    """Leaks."""
    with bench.subject() as target, tools.utally(bench, target, "time", pattern(10)) as utally:
        reports = ((target.ask("sweep 10 1"), tools.raw_report(utally)) for _ in range(11000))
        yield from growth_rows("10,000 reports", utally, reports, 1000)

    name = f"bench-{os.getpid()}"
    path = bench.private_copy(bench.fixtures / "subject", name)

    def restarts(count: int) -> Iterator[None]:
        for _ in range(count):
            seen = tools.total(utally)
            with ready([path]) as target:
                await_true(lambda: target.ask("push 1") and tools.total(utally) > seen, "a call")
            yield

    with ready([path]), ready([bench.utally, "time", "starts_with_push", "--name", name,
                               "-o", "json"], '"begin"') as utally:
        yield from growth_rows("200 restarts", utally, restarts(220), 20)


def cpu_until_idle(process: Process) -> float:
    """Its CPU time, once that has nearly stopped growing."""
    before = process.cpu_seconds()
    while True:
        time.sleep(0.03)
        before, earlier = process.cpu_seconds(), before
        if before - earlier < 0.001:
            return before


def report_ms(bench: Bench, target: Process, output: str, functions: int) -> float:
    def measure() -> list[float]:
        target.ask(f"sweep {functions} 1")
        before = cpu_until_idle(utally)
        utally.popen.send_signal(signal.SIGUSR1)
        return [1000 * (cpu_until_idle(utally) - before)]

    command = "profile" if output.startswith(("pprof", "folded")) else "time"
    with Process([bench.utally, command, pattern(functions), "-p", target.pid, "--budget", "off",
                  "-o", output], stdout=subprocess.DEVNULL) as utally:
        await_true(lambda: utally.popen.poll() is not None
                   or any("link_id" in fd for fd in utally.descriptors()), "the probes")
        time.sleep(0.2)
        require(utally.popen.poll() is None, f"-o {output} to work")
        return bench.medians(measure)[0]


def discard(receiver: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while receiver.recv(1):
            pass


def backends(bench: Bench) -> Rows:
    """The CPU time of one report in each format."""
    with (bench.subject() as target, socket.socket(type=socket.SOCK_DGRAM) as statsd,
          socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as syslog):
        statsd.bind(("127.0.0.1", 0))
        syslog.bind(f"{bench.folder}/log")
        threading.Thread(target=discard, args=[syslog], daemon=True).start()
        for output in ["text", "json", "csv", "folded", f"pprof:{bench.folder}/profile",
                       f"textfile:{bench.folder}/utally.prom", f"syslog:{bench.folder}/log",
                       f"statsd:127.0.0.1:{statsd.getsockname()[1]}"]:
            small, large = (report_ms(bench, target, output, n) for n in (1000, 10000))
            yield under(f"A `{output.split(':')[0]}` report of 10,000 rows against 1,000",
                        large / small, 10, "x", f"({figure(large)} ms, {figure(small)} ms)")


def recording(bench: Bench) -> Rows:
    """Reporting a long recording."""
    with bench.subject() as target:
        arguments = [bench.utally, "time", pattern(100), "-p", target.pid, "-o", "json"]
        with Process(arguments) as utally:
            begin = utally.await_line('"begin"')
            target.ask("sweep 100 20")
            report = tools.report(utally)

    def peak_mb(size: int) -> tuple[float, float]:
        path = bench.folder / "recording.json"
        line = json.dumps(report | {"elapsed_ns": -1}, separators=(",", ":")).encode()
        with path.open("wb") as file:
            file.write(begin)
            for second in range(1, size // len(line) + 2):
                file.write(line.replace(b'"elapsed_ns":-1', b'"elapsed_ns":%d000000000' % second))
                file.write(b"\n")
        with Process([find_program("time"), "-f", "peak %M", "-o", "/dev/stdout", bench.utally,
                      "report", path]) as reader:
            peak = 1024 * int(reader.await_line("peak ").split()[1]) / MB
            require(reader.popen.wait() == 0, "the recording to be read")
            seconds = reader.age()
        path.unlink()
        return peak, seconds

    (small, _), (large, seconds) = peak_mb(10 ** 7), peak_mb(10 ** 9)
    yield under("Growth in peak memory from a 10 MB to a 1 GB recording", large - small, 1, " MB",
                f"(to {figure(large)} MB, in {figure(seconds)} s)")
