/* Puts recordings together. */
#include "made.h"

#include "backend/json.h"

const char *line_of(const struct snapshot *report)
{
    struct buffer out = {0};

    json_write_report(&out, report);
    return keep(buffer_string(&out));
}

const char *run_of(char mark, unsigned seconds)
{
    const char *id = textf("%c%s", mark, &SAMPLE_SESSION[1]);
    const char *text = textf("{\"type\":\"begin\",\"format\":1,\"session_id\":\"%s\"}\n", id);

    for (unsigned second = 1; second <= seconds; second++) {
        struct snapshot *report = held(sample_snapshot(second));

        report->session_id[0] = mark;
        report->reason = second == seconds ? REASON_FINAL : REASON_TIMER;
        text = textf("%s%s", text, line_of(report));
    }
    return textf("%s{\"type\":\"end\",\"session_id\":\"%s\"}\n", text, id);
}

struct row *edit_row(struct snapshot *snapshot, const char *name, const char *label)
{
    return (struct row *)sample_row(snapshot, name, label);
}
