/* The operations that stream formats share. */
#include "backend/stream.h"

int stream_open(const char *destination, const struct backend_options *options, void **state)
{
    struct stream stream = {.options = *options};
    int error = sink_open(destination, options->loop != NULL, &stream.sink);

    if (error)
        return error;
    stream.needs_header = sink_is_fresh(stream.sink);
    *state = xmemdup(&stream, sizeof(stream), sizeof(stream));
    return 0;
}

void stream_flush(struct stream *stream, const struct snapshot *report)
{
    sink_write(stream->sink, &stream->out, !report || report->reason == REASON_FINAL);
}

void stream_keep(struct stream *stream, struct snapshot *snapshot)
{
    struct snapshot *old = stream->kept;

    stream->kept = snapshot ? snapshot_ref(snapshot) : NULL;
    snapshot_unref(old);
}

void stream_reopen(void *state)
{
    struct stream *stream = state;

    stream->needs_header |= sink_reopen(stream->sink);
}

bool stream_gone(void *state)
{
    return sink_is_gone(((struct stream *)state)->sink);
}

int stream_close(void *state)
{
    auto_free struct stream *stream = state;

    snapshot_unref(stream->kept);
    buffer_free(&stream->out);
    return sink_close(stream->sink);
}
