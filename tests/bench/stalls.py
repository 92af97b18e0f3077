"""What attaching costs a target that is busy, has many processes, forks or loads libraries."""
import contextlib
import json
import os
import select
import signal
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import servers
import tools
from harness import Bench, Process, Row, Rows, at_least, figure, ready, under

TICKS_PER_SECOND = 10
CALM_S = 3
ATTACHED_S = 10


def await_detach(bench: Bench) -> None:
    """Sleeps until the process that closes the last links ends, so as to take no CPU meanwhile."""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if ((process / "comm").read_text() == "utally-detacher\n"
                    and (process / "exe").readlink() == bench.private_copy(bench.utally)):
                with open(os.pidfd_open(int(process.name)), "rb") as detacher:
                    select.select([detacher], [], [])


def profile_everything(bench: Bench, server: servers.Server) -> tuple[float, str]:
    """Returns how late it exited, and how far it got."""
    recording = bench.folder / "everything.json"
    with Process([bench.private_copy(bench.utally), "profile", f"{server.process.program()}:*",
                  "-p", server.process.pid, "-d", ATTACHED_S, "-o", f"json:{recording}"]) as utally:
        if utally.popen.wait():
            raise utally.failure("failed")
        late = utally.age() - ATTACHED_S
    await_detach(bench)
    return late, str(recording)


def reach(recording: str) -> list[float]:
    """The functions that were tried, all of them, and the cost of their hits."""
    report = json.loads(Path(recording).read_text().splitlines()[-2])
    rows = report["metrics"]
    Path(recording).unlink()
    return [sum(row["observed"] > 0 for row in rows), len(rows), report["overhead_percent"]]


def each_server(bench: Bench, rows: Callable[[Bench, str, servers.Server], Rows]) -> Rows:
    for name, serve in servers.SERVERS.items():
        if name in os.environ.get("SERVERS", name):
            with serve(bench) as server:
                yield from rows(bench, name, server)


def stall_round(bench: Bench, server: servers.Server, load: Process) -> list[float]:
    servers.ticks(load)
    time.sleep(CALM_S)
    calm = servers.ticks(load)
    late, recording = profile_everything(bench, server)
    probed = servers.ticks(load)
    time.sleep(CALM_S)
    calm += servers.ticks(load)

    def speed(ticks: list[servers.Tick]) -> float:
        return (100 * statistics.mean(tick.replies for tick in ticks)
                / statistics.mean(tick.replies for tick in calm))

    def worst_second(ticks: list[servers.Tick]) -> float:
        return min(speed(ticks[at:at + TICKS_PER_SECOND])
                   for at in range(0, len(ticks) - TICKS_PER_SECOND + 1, TICKS_PER_SECOND))

    longest = [1000 * max(tick.longest for tick in ticks) for ticks in (probed, calm)]
    return [worst_second(probed), worst_second(calm), speed(probed), len(probed) / TICKS_PER_SECOND,
            *longest, late, *reach(recording)]


def stall_rows(bench: Bench, name: str, server: servers.Server) -> Rows:
    with servers.client(bench, server) as load:
        time.sleep(CALM_S)
        (worst, worst_calm, whole, seconds, longest, longest_calm, late, tried, functions,
         hits) = bench.medians(lambda: stall_round(bench, server, load))
    yield at_least(f"{name}: throughput in the worst second", worst, 90, "%",
                   f"(with no probes {figure(worst_calm)}%)")
    yield at_least(f"{name}: throughput over the run", whole, 95, "%",
                   f"({figure(seconds)} s; {tried:,.0f} of {functions:,.0f} functions tried; "
                   f"hits {figure(hits)}%)")
    yield under(f"{name}: longest stall added", longest - longest_calm, 20, " ms",
                f"({figure(longest)} ms, {figure(longest_calm)} ms)")
    yield under(f"{name}: run time beyond -d, start-up included", late, 2, " s")


def stalls(bench: Bench) -> Rows:
    """A profile of every function of a busy server, as its client sees it, to the last link."""
    return each_server(bench, stall_rows)


def waking_rows(bench: Bench, name: str, server: servers.Server) -> Rows:
    def pause() -> list[servers.Tick]:
        time.sleep(CALM_S)
        load.popen.send_signal(signal.SIGSTOP)
        return servers.ticks(load)

    def resume() -> None:
        time.sleep(CALM_S)
        servers.ticks(load)
        load.popen.send_signal(signal.SIGCONT)

    with servers.client(bench, server) as load:
        time.sleep(CALM_S)
        servers.ticks(load)
        usual = statistics.mean(tick.replies for tick in pause())
        with ready([bench.private_copy(bench.utally), "profile", f"{server.process.program()}:*",
                    "-p", server.process.pid, "-o", "json"], '"begin"') as utally:
            resume()
            first = pause()[:TICKS_PER_SECOND]
            time.sleep(ATTACHED_S)
            resume()
            second = pause()[:TICKS_PER_SECOND]
            utally.stop()
    await_detach(bench)
    for which, ticks in ("first", first), ("second", second):
        yield at_least(f"{name}: throughput in the second of its {which} waking",
                       100 * statistics.mean(tick.replies for tick in ticks) / usual, 90, "%",
                       f"(longest wait {figure(1000 * max(tick.longest for tick in ticks))} ms)")


def waking(bench: Bench) -> Rows:
    """The same profile, attached while the server is idle, when its client comes back."""
    return each_server(bench, waking_rows)


def following(bench: Bench) -> Rows:
    """Many processes, short-lived children, a busy loader and a stopped utally."""
    program = bench.private_copy(bench.fixtures.parent / "family")
    with ready([program]) as target:
        target.ask("idle 249")
        started = time.monotonic()
        with tools.utally(bench, target, "profile", "family:*", budget="5") as utally:
            yield under("250 processes, all probed", time.monotonic() - started, 0.5, " s")
            utally.stop()

    with ready([program]) as target:
        with tools.utally(bench, target, "count", "work", budget="5") as utally:
            target.ask("children 3000")
            seen = tools.metric(utally, "work")
            yield Row("Calls seen in 3,000 short-lived children", f"{seen['value']:,}", "all",
                      seen["value"] == 3000 and not seen.get("approximate"))

        def kept(request: str, function: str, stop: bool = False) -> list[float]:
            alone = target.ask(request)
            with tools.utally(bench, target, "count", function, budget="5") as utally:
                if stop:
                    utally.popen.send_signal(signal.SIGSTOP)
                return [100 * target.ask(request) / alone]

        [loading] = bench.medians(lambda: kept("load 1000", "work"))
        yield at_least("Speed kept by a loop of dlopen and dlclose", loading, 95, "%")
        [stopped] = bench.medians(lambda: kept("spin 3000", "work", stop=True))
        yield at_least("Speed kept by a tight loop, with utally sent SIGSTOP", stopped, 85, "%")
