#pragma once

enum metric_kind {
    METRIC_COUNTER,
    METRIC_GAUGE,
    METRIC_HISTOGRAM,
    METRIC_TIMER,
    METRIC_METHOD,
    METRIC_GC,
    METRIC_HEAP,
    METRIC_TASK,
};
