/* Running fixtures and utally. */
#include "launch.h"

#include "figures.h"
#include "scratch.h"

#include <criterion/criterion.h>
#include <signal.h>

static size_t count_words(const char *const *words)
{
    return (size_t)countargv((char *const *)words);
}

static const char *const *join(const char *const *first, const char *const *second)
{
    size_t before = count_words(first);
    size_t after = count_words(second);
    const char **both = keep(xcalloc(before + after + 1, sizeof(*both)));

    memcpy(both, first, before * sizeof(*both));
    memcpy(both + before, second, after * sizeof(*both));
    return both;
}

struct child *await_ready(struct child *child)
{
    child_await_line(child, "ready");
    return child;
}

struct child *fixture_startv(const char *const *argv)
{
    return await_ready(child_startv(join(ARGV(fixture_path(argv[0])), argv + 1)));
}

const char *fixture_ask(struct child *fixture, const char *line)
{
    child_send(fixture, line);
    return child_await_line(fixture, "done");
}

int64_t fixture_ask_number(struct child *fixture, const char *line)
{
    return strtoll(fixture_ask(fixture, line), NULL, 10);
}

struct child *utally_spawnv(const char *const *arguments)
{
    return child_startv(join(ARGV(utally_path()), arguments));
}

struct child *utally_startv(const char *const *arguments)
{
    struct child *utally = utally_spawnv(join(ARGV(arguments[0], "-o", "json"), arguments + 1));

    utally_next(utally, "begin");
    return utally;
}

struct child *utally_attachv(const struct child *target, const char *const *arguments)
{
    const char *const *attached = join(arguments, ARGV("-p", child_pid(target)));

    for (size_t i = 0; arguments[i]; i++) {
        if (!strcmp(arguments[i], "--budget"))
            return utally_startv(attached);
    }
    return utally_startv(join(attached, ARGV("--budget", "off")));
}

struct json_object *utally_next(struct child *utally, const char *type)
{
    const char *prefix = textf("{\"type\":\"%s\"", type);

    return parse_json(textf("%s%s", prefix, child_await_line(utally, prefix)));
}

struct json_object *utally_next_report(struct child *utally, const char *reason)
{
    struct json_object *report;

    await_condition(!strcmp(get_text(report = utally_next(utally, "report"), "reason"), reason));
    return report;
}

struct json_object *utally_report(struct child *utally)
{
    child_signal(utally, SIGUSR1);
    return utally_next_report(utally, "signal");
}

struct json_object *utally_finish(struct child *utally)
{
    child_signal(utally, SIGINT);

    struct json_object *report = utally_next_report(utally, "final");

    expect_exit(utally, 0, NULL);
    return report;
}

struct json_object *utally_measurev(struct child *target, const char *request,
                                    const char *const *arguments)
{
    struct child *utally = utally_attachv(target, arguments);

    fixture_ask(target, request);
    return utally_finish(utally);
}
