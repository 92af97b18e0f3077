/* The events fixture, watched through a metrics file. */
#include "events.h"

const char *metrics_file(const char *metrics)
{
    return temp_file("metrics.yaml", textf("groups:\n- name: g\n  metrics:\n%s", metrics));
}

struct watch watch_events(const char *metrics)
{
    require_bpf();

    struct child *target = fixture_start("events");

    return (struct watch){target, utally_attach(target, "stat", "-m", metrics_file(metrics))};
}

struct interval perform_all(struct watch watch, const char *const *calls)
{
    struct interval whole = {0};

    for (size_t i = 0; calls[i]; i++) {
        struct json_object *times = parse_json(fixture_ask(watch.target, calls[i]));

        whole.before = i ? whole.before : (double)get_int(times, "0");
        whole.after = (double)get_int(times, "1");
    }
    return whole;
}
