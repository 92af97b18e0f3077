"""How true and how cheap method profiles are."""
import tools
from engine import pattern, utally_ns
from harness import Bench, Process, Rows, figure, require, timed, under

PER_CPU_ARRAY = 6
SLICES = 20
MIB = 2 ** 20
PER_CPU_LIMIT = 16 * MIB


def error_percent(bench: Bench, target: Process, request: str, probes: list[str]) -> list[float]:
    """The first probe's reported time against what the same calls take with no probe."""
    calls = int(request.split()[1])
    true = min(target.ask(request) for _ in range(SLICES)) / calls
    with tools.utally(bench, target, "profile", *probes) as utally:
        totals = [0]
        for _ in range(SLICES):
            target.ask(request)
            totals.append(tools.metric(utally, probes[0])["wall"]["inclusive"])
    reported = min(after - before for before, after in zip(totals, totals[1:])) / calls
    return [100 * abs(reported / true - 1), reported / 1000, true / 1000]


def memory_with_cpus(utally: Process, cpus: int) -> int:
    """At most: the per-CPU arrays stop at their limit, and shared cells stand in for all of them.

    `make test-vm` checks the same on a kernel that has room for that many CPUs.
    """
    per_cpu = [bpf_map for bpf_map in utally.maps() if bpf_map["map_type"] == PER_CPU_ARRAY]
    one_copy = sum(bpf_map["value_size"] * bpf_map["max_entries"] for bpf_map in per_cpu)
    rest = utally.kernel_memory() - sum(bpf_map["memlock"] for bpf_map in per_cpu)
    return rest + one_copy + min(one_copy * cpus, PER_CPU_LIMIT)


def profile(bench: Bench) -> Rows:
    """Accuracy, cost and size of a profile."""
    def against_timer() -> list[float]:
        profiled, timer = (utally_ns(bench, target, verb, "push") for verb in ("profile", "time"))
        return [profiled / timer, profiled, timer]

    with bench.subject() as target:
        for name, request, probes, limit in [
            ("a 10 us function", "busy 500 10000", ["busy"], 5),
            ("a parent of 1,000 probed 5 us children", "family 1 5000", ["family", "busy"], 15),
        ]:
            error, reported, true = bench.medians(
                lambda: error_percent(bench, target, request, probes))
            yield under(f"Error in the time of {name}", error, limit, "%",
                        f"({figure(reported)} us, {figure(true)} us)")

        ratio, profiled, timer = bench.medians(against_timer)
        yield under("Cost of a profiled call against a timed one", ratio, 1.25, "x",
                    f"({figure(profiled)} ns, {figure(timer)} ns)")

        with tools.utally(bench, target, "profile", pattern(10000)) as utally:
            target.ask("spread 1000 10")
            [seconds] = bench.medians(lambda: [timed(lambda: tools.raw_report(utally))])
            require(tools.total(utally) == 10000, "every call to be seen")
            name = "10,000 functions and 1,000 threads"
            yield under(f"Kernel memory, {name}", utally.kernel_memory() / MIB, 64, " MiB")
            yield under("The same with 128 CPUs", memory_with_cpus(utally, 128) / MIB, 64, " MiB")
            yield under(f"A JSON report of {name}", 1000 * seconds, 100, " ms")
