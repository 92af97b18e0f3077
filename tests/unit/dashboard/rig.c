#include "rig.h"

#include "dashboard/panel/panel.h"

#include <utf8proc.h>

static struct rig the_rig;

static struct snapshot *now(void *context)
{
    struct rig *rig = context;

    return rig->make(++rig->seconds);
}

static int ask(void *context, const char *verb, const char *object)
{
    struct rig *rig = context;

    rig->asked = textf("%s %s", verb, object ?: "all");
    if (!object || strcmp(object, "bad") != 0)
        return 0;
    model_log(rig->model, LOG_LEVEL_ERROR, "nothing matches 'bad'");
    return -1;
}

static void reset(void *context, const char *group)
{
    ask(context, "reset", group);
}

static int enable(void *context, const char *group, bool enabled)
{
    return ask(context, enabled ? "enable" : "disable", group);
}

static int add_probe(void *context, const char *text)
{
    return ask(context, "add", text);
}

static int remove_probe(void *context, const char *pattern)
{
    return ask(context, "remove", pattern);
}

static const char *probe_of(void *context, const char *group, const char *function)
{
    (void)context;
    return function ?: textf("%s_*", group);
}

static int save(void *context, struct snapshot *snapshot, const char *path)
{
    return ask(context, textf("save %llu", snapshot->elapsed_ns / NS_PER_S), path);
}

static struct snapshot *step(void *context, enum step step)
{
    struct rig *rig = context;
    unsigned targets[] = {rig->seconds + 1, rig->seconds - 1, 1, rig->last};

    if (targets[step] < 1 || targets[step] > rig->last)
        return NULL;
    rig->seconds = targets[step];
    return rig->make(rig->seconds);
}

static double progress(void *context)
{
    const struct rig *rig = context;

    return (double)rig->seconds / rig->last;
}

static struct rig *start(const struct source_ops *ops, struct snapshot *(*make)(unsigned seconds),
                         unsigned reports)
{
    the_rig = (struct rig){model_new(), .width = 120, .height = 40, .make = make, .last = reports};
    the_rig.model->source = (struct source){ops, &the_rig};
    model_refresh(the_rig.model);
    return &the_rig;
}

struct rig *rig_live(struct snapshot *(*make)(unsigned seconds))
{
    static const struct source_ops ops = {now,          reset,    enable,      add_probe,
                                          remove_probe, probe_of, .save = save};

    return start(&ops, make, 0);
}

struct rig *rig_replay(struct snapshot *(*make)(unsigned seconds), unsigned reports)
{
    static const struct source_ops ops = {.step = step, .progress = progress, .save = save};

    return start(&ops, make, reports);
}

void rig_refresh(struct rig *rig, unsigned times)
{
    while (times--)
        model_refresh(rig->model);
}

static void draw(struct rig *rig)
{
    canvas_reset(&rig->canvas, rig->width, rig->height);
    panel_screen(rig->model, &rig->canvas);
}

void rig_press(struct rig *rig, int key)
{
    draw(rig);
    keys_press(rig->model, key);
    keys_finish(rig->model);
}

void rig_type(struct rig *rig, const char *keys)
{
    while (*keys)
        rig_press(rig, *keys++);
}

const char *canvas_text(const struct canvas *canvas)
{
    struct buffer text = {0};

    for (int i = 0; i < canvas->width * canvas->height; i++) {
        wchar_t character = canvas->cells[i].character;
        bool repeats = i % canvas->width && canvas->cells[i - 1].character == L' ';
        uint8_t bytes[4];

        if (character && !(character == L' ' && repeats))
            buffer_add(&text, bytes, (size_t)utf8proc_encode_char(character, bytes));
        if ((i + 1) % canvas->width == 0)
            buffer_putc(&text, '\n');
    }
    return keep(buffer_string(&text));
}

const char *rig_screen(struct rig *rig)
{
    draw(rig);
    return canvas_text(&rig->canvas);
}

const char *rig_line(struct rig *rig, const char *text)
{
    const char *screen = rig_screen(rig);
    const char *at = strstr(screen, text);

    cr_assert_not_null(at, "no '%s' in\n%s", text, screen);
    while (at > screen && at[-1] != '\n')
        at--;
    return keep(xstrndup(at, strcspn(at, "\n")));
}

void expect_shown(struct rig *rig, const char *text)
{
    expect_contains(rig_screen(rig), text);
}

void expect_hidden(struct rig *rig, const char *text)
{
    const char *screen = rig_screen(rig);

    cr_expect_null(strstr(screen, text), "'%s' is in\n%s", text, screen);
}

void expect_above(struct rig *rig, const char *upper, const char *lower)
{
    const char *screen = rig_screen(rig);
    const char *first = strstr(screen, upper);
    const char *second = strstr(screen, lower);

    cr_expect(first && second && first < second, "'%s' is not above '%s' in\n%s", upper, lower,
              screen);
}

struct row *rig_edit(struct snapshot *snapshot, const char *name, const char *label)
{
    return (struct row *)sample_row(snapshot, name, label);
}
