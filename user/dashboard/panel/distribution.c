/* Histograms and heat maps. Their buckets are put together in as many bands as there are lines. */
#include "dashboard/panel/charts.h"
#include "snapshot/histogram.h"
#include "snapshot/row.h"

#include <math.h>

#define LABEL_WIDTH 10
#define COUNT_WIDTH 7

/* They span every sample, since the rare slow call is often the one that is looked for. */
struct bands {
    struct bucket_layout layout;
    uint32_t first; /* bucket */
    uint32_t step;
    int count;
};

struct extent {
    uint32_t first;
    uint32_t last;
};

static void widen(struct extent *extent, const struct histogram *histogram)
{
    if (!histogram->bucket_count)
        return;
    extent->first = MIN(extent->first, histogram->buckets[0].index);
    extent->last = MAX(extent->last, histogram->buckets[histogram->bucket_count - 1].index);
}

/* No bands if both are empty. */
static struct bands bands_for(const struct histogram *a, const struct histogram *b, int lines)
{
    struct extent extent = {UINT32_MAX, 0};
    struct bands bands = {.layout = a->layout};

    widen(&extent, a);
    widen(&extent, b);
    if (extent.first > extent.last || lines < 2)
        return bands;
    bands.first = extent.first;
    bands.step = howmany(extent.last - extent.first + 1, (uint32_t)lines);
    bands.count = (int)((extent.last - extent.first) / bands.step) + 1;
    return bands;
}

static int band_of(const struct bands *bands, uint32_t bucket)
{
    return MIN((int)((bucket - MIN(bucket, bands->first)) / bands->step), bands->count - 1);
}

static void draw_labels(const struct model *model, struct canvas *canvas, struct area area,
                        const struct bands *bands, const struct row *row)
{
    for (int band = 0; band < bands->count; band++) {
        struct pen pen = pen_at(canvas, area, band);
        uint32_t bucket = bands->first + (uint32_t)band * bands->step;
        bool clamps = bucket == 0 && bands->layout.count;
        double bound = (double)(clamps ? bucket_greatest(&bands->layout, bands->step - 1)
                                       : bucket_least(&bands->layout, bucket));

        pen.end--;
        pen_right(&pen, STYLE_PLAIN,
                  format_within(model, bound, row_unit(row), pen_room(&pen)).text);
        if (clamps)
            pen_right(&pen, STYLE_PLAIN, "<=");
    }
}

static void draw_bars(struct canvas *canvas, struct area area, const struct bands *bands,
                      const struct histogram *histogram, enum style style)
{
    auto_free double *counts = xcalloc((size_t)bands->count, sizeof(*counts));
    double most = 0;

    for (size_t i = 0; i < histogram->bucket_count; i++) {
        double *count = &counts[band_of(bands, histogram->buckets[i].index)];

        *count += (double)histogram->buckets[i].count;
        most = MAX(most, *count);
    }
    for (int band = 0; band < bands->count; band++) {
        struct pen pen = pen_at(canvas, area, band);

        pen_printf(&pen, counts[band] > 0 ? STYLE_PLAIN : STYLE_DIM, "%*s ", COUNT_WIDTH - 1,
                   format_count(counts[band]).text);
        pen.end--;
        chart_bar(pen, style, counts[band] / most);
    }
}

static void put_shade(struct pen *pen, int shade)
{
    static const enum style styles[] = {STYLE_GRAPH, STYLE_GRAPH, STYLE_WARNING, STYLE_BAD};

    pen_glyph(pen, styles[shade], L"░▒▓█"[shade], ".:*#"[shade]);
}

/* Each shade stands for a quarter of the rate of the next. */
static int shade_of(double share)
{
    return (share > 1.0 / 32) + (share > 1.0 / 8) + (share > 1.0 / 2);
}

/* Returns the highest rate. */
static double draw_heat(const struct model *model, struct canvas *canvas, struct area area,
                        const struct bands *bands, size_t track)
{
    size_t width = (size_t)area.width;
    auto_free double *rates = xcalloc(width * (size_t)bands->count, sizeof(*rates));
    const struct slice *slice;
    double most = 0;

    for (size_t age = 0; age < width && (slice = history_slice(model->history, track, age));
         age++) {
        for (size_t i = 0; i < slice->cell_count; i++) {
            double *rate = &rates[(size_t)band_of(bands, slice->cells[i].index) * width + age];

            *rate += slice->cells[i].rate;
            most = MAX(most, *rate);
        }
    }
    for (int band = 0; band < bands->count; band++) {
        struct pen pen = pen_at(canvas, area, band);

        for (size_t age = width; age--;) {
            double rate = rates[(size_t)band * width + age];

            if (rate > 0)
                put_shade(&pen, shade_of(rate / most));
            else
                pen_take(&pen, 1);
        }
    }
    return most;
}

static void draw_heat_map(const struct model *model, struct canvas *canvas, struct area area,
                          const struct bands *bands, size_t track)
{
    struct area rule = area_take_left(&area, 1);

    area.width = MIN(area.width, RECORD_LENGTH);
    for (int line = 0; line <= bands->count; line++)
        pen_fill(pen_at(canvas, rule, line), STYLE_DIM, L'│', '|');

    double most = draw_heat(model, canvas, area, bands, track);
    struct pen axis = pen_at(canvas, area, bands->count);
    struct pen legend = axis;

    pen_text(&legend, STYLE_DIM, "heat map ");
    for (int shade = 0; shade < 4; shade++)
        put_shade(&legend, shade);
    pen_printf(&legend, STYLE_DIM, " %s  ", format_rate(most).text);
    axis.x = legend.x;
    chart_time_axis(model, axis, track, (size_t)pen_room(&axis));
}

static void draw_caption(struct canvas *canvas, struct area area, int line, const char *text)
{
    struct pen pen = pen_at(canvas, area, line);

    pen_text(&pen, STYLE_DIM, text);
}

void chart_distribution(struct model *model, struct canvas *canvas, struct area area,
                        const struct item *item)
{
    /* The bands are those of the total, which hardly move from one refresh to the next. */
    const struct histogram *total = row_histogram(&model->latest->rows[item->track]);
    struct bands bands = bands_for(total, total, area.height - 1);

    if (!bands.count) {
        draw_caption(canvas, area, 0, " Nothing yet.");
        return;
    }
    draw_caption(canvas, area, bands.count, "     from  count histogram");
    draw_labels(model, canvas, area_take_left(&area, LABEL_WIDTH), &bands, item->row);
    draw_bars(canvas, area_take_left(&area, COUNT_WIDTH + MAX(area.width / 4, 11)), &bands,
              row_histogram(item->row), STYLE_GOOD);
    draw_heat_map(model, canvas, area, &bands, item->track);
}

void chart_task(struct model *model, struct canvas *canvas, struct area area,
                const struct item *item)
{
    const struct task *total = model->latest->rows[item->track].task;
    struct bands bands = bands_for(&total->wait, &total->execution, area.height - 1);

    if (!bands.count) {
        draw_caption(canvas, area, 0, " Nothing yet.");
        return;
    }
    draw_caption(canvas, area, bands.count, "     from  count wait");
    draw_labels(model, canvas, area_take_left(&area, LABEL_WIDTH), &bands, item->row);
    draw_bars(canvas, area_take_left(&area, area.width / 2), &bands, &item->row->task->wait,
              STYLE_WARNING);
    draw_caption(canvas, area, bands.count, " count execution");
    draw_bars(canvas, area, &bands, &item->row->task->execution, STYLE_GOOD);
}
