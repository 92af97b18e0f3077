#include "dashboard/dashboard.h"

#include "dashboard/keys.h"
#include "dashboard/panel/panel.h"
#include "util/timer.h"

/* The first screen has only zeros, so the second does not wait for a whole interval. */
#define FIRST_WAIT_NS (250 * NS_PER_MS)

struct dashboard {
    struct dashboard_options options;
    struct model *model;
    struct terminal *terminal;
    struct event *on_tick;
    struct event *on_message;
    bool in_job;
    char *error;
};

static void on_event(evutil_socket_t fd, short what, void *context)
{
    struct dashboard *dashboard = context;
    size_t refreshes = dashboard->model->refreshes;

    (void)fd;
    if (what & EV_TIMEOUT) {
        set_timer(dashboard->on_tick, dashboard->options.interval_ns);
        model_refresh(dashboard->model);
        if (dashboard->model->refreshes == refreshes && !model_is_replay(dashboard->model))
            return;
    }
    terminal_redraw(dashboard->terminal);
}

static void take_message(void *context, enum log_level level, const char *message)
{
    struct dashboard *dashboard = context;

    model_log(dashboard->model, level, message);
    if (level == LOG_LEVEL_ERROR && !dashboard->in_job) {
        free(dashboard->error);
        dashboard->error = xstrdup(message);
    }
    event_active(dashboard->on_message, EV_WRITE, 0);
}

static void draw(void *context, struct canvas *canvas)
{
    panel_screen(((struct dashboard *)context)->model, canvas);
}

static void press(void *context, int key)
{
    struct dashboard *dashboard = context;
    struct model *model = dashboard->model;
    size_t refreshes = model->refreshes;

    keys_press(model, key);
    if (model->job) {
        terminal_redraw(dashboard->terminal);
        dashboard->in_job = true;
        keys_finish(model);
        dashboard->in_job = false;
    }
    if (model->refreshes != refreshes)
        set_timer(dashboard->on_tick, dashboard->options.interval_ns);
    if (model->quit)
        dashboard->options.quit(dashboard->options.context);
}

static void suspend(void *context, bool suspended)
{
    const struct model *model = ((struct dashboard *)context)->model;

    if (model->source.ops->suspend && !model->exited)
        model->source.ops->suspend(model->source.context, suspended);
}

int dashboard_open(struct event_base *loop, struct model *model,
                   const struct dashboard_options *options, struct dashboard **dashboard)
{
    static const struct screen_ops screen = {draw, press, suspend};
    struct terminal *terminal;

    model_refresh(model);

    int error = terminal_open(loop, &options->terminal, &terminal);

    if (error)
        return error;

    struct dashboard *opened = xcalloc(1, sizeof(*opened));

    *opened = (struct dashboard){
        .options = *options,
        .model = model,
        .terminal = terminal,
        .on_tick = evtimer_new(loop, on_event, opened),
        .on_message = evtimer_new(loop, on_event, opened),
    };
    model->paused = model_is_replay(model);
    log_set_sink(take_message, opened);
    set_timer(opened->on_tick, MIN(options->interval_ns, FIRST_WAIT_NS));
    terminal_show(terminal, &screen, opened);
    *dashboard = opened;
    return 0;
}

void dashboard_finish(struct dashboard *dashboard, struct snapshot *snapshot)
{
    model_finish(dashboard->model, snapshot);
    event_del(dashboard->on_tick);
    terminal_redraw(dashboard->terminal);
}

void dashboard_close(struct dashboard *dashboard)
{
    log_set_sink(NULL, NULL);
    terminal_close(dashboard->terminal);
    if (dashboard->error)
        log_message(LOG_LEVEL_ERROR, "%s", dashboard->error);
    event_free(dashboard->on_tick);
    event_free(dashboard->on_message);
    free(dashboard->error);
    free(dashboard);
}
