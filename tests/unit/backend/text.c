/* The text report. */
#include "support/outputs.h"

static const char *text_of(struct snapshot *previous, struct snapshot *snapshot,
                           struct backend_options options)
{
    const char *path = temp_path("text");
    size_t skipped = 0;

    unlink(path);

    struct backends *backends = start_output(textf("text:%s", path), &options);

    if (previous) {
        backends_report(backends, previous);
        file_contents(path, &skipped);
    }
    backends_report(backends, snapshot);
    cr_assert_eq(finish_output(backends), 0);
    return file_contents(path, NULL) + skipped;
}

static const char *sample_text(struct backend_options options)
{
    return text_of(NULL, held(sample_snapshot(5)), options);
}

#define sample_with(...) sample_text((struct backend_options){__VA_ARGS__})

static const char *text_of_row(struct row row)
{
    row.name = "f";
    row.group = "hist";
    row.observed = 1;
    return text_of(NULL, snapshot_of(&row, 1), (struct backend_options){0});
}

Test(text, has_a_heading_shares_and_a_total_for_each_unit)
{
    expect_contains(sample_with(0), "\nio: Reads and flushes\n"
                                    "  counter  value   share   rate\n"
                                    "  reads     1500   75.0%  300/s               Calls to read\n"
                                    "  writes     500   25.0%  100/s\n"
                                    "  syncs        0    0.0%    0/s  never fired\n"
                                    "  TOTAL     2000  100.0%  400/s\n"
                                    "\n"
                                    "  counter        value   share        rate\n"
                                    "  read_bytes  10.0 KiB  100.0%  2.00 KiB/s\n"
                                    "  TOTAL       10.0 KiB  100.0%  2.00 KiB/s\n");
}

Test(text, gives_shares_of_0_when_the_total_is_0)
{
    expect_contains(text_of_row((struct row){.kind = METRIC_COUNTER}),
                    "  f            0   0.0%   0/s\n"
                    "  TOTAL        0   0.0%   0/s\n");
}

Test(text, has_percentiles_and_bars)
{
    const char *text = sample_with(0);

    expect_contains(text, "25   5.00/s  5.00 ms  1.00 us  200 us  2.02 us  987 us  990 us  990 us");
    expect_contains(text, "               <  1.00 KiB   5  25.0%  ####################\n"
                          "    1.00 KiB  ..  2.00 KiB  10  50.0%  ##############################");
    expect_contains(sample_with(.unit_ns = NS_PER_US), " 5000.000 us ");
}

Test(text, suggests_wider_limits_only_after_clamping)
{
    const struct bucket_layout layout = {.low = 0, .high = 100, .count = 4};
    struct arena *arena = held(snapshot_new())->arena;
    struct row row = {.kind = METRIC_HISTOGRAM};

    row.histogram = sample_histogram(arena, &layout, (int64_t[]){5, 400, 900}, 3, 1);
    expect_contains(text_of_row(row), "try wider limits, 0 to 900 (--buckets 4:0:900)");
    row.histogram = sample_histogram(arena, &layout, (int64_t[]){5, 80, 90}, 3, 1);
    cr_expect_null(strstr(text_of_row(row), "wider"));
}

Test(text, marks_a_percentile_from_a_wide_bucket)
{
    struct arena *arena = held(snapshot_new())->arena;
    struct bucket_layout layout = {.low = 0, .high = 100, .count = 2};
    struct row row = {.kind = METRIC_HISTOGRAM};
    const int64_t values[] = {1, 2, 3, 70};

    row.histogram = sample_histogram(arena, &layout, values, 4, 1);
    expect_contains(text_of_row(row), " ~13 ");
    layout.count = 100;
    row.histogram = sample_histogram(arena, &layout, values, 4, 1);
    cr_expect_null(strchr(text_of_row(row), '~'));
}

Test(text, names_a_label_that_is_a_number)
{
    struct row row = {.labels = &(struct label){"generation", "2"}, .label_count = 1};

    expect_contains(text_of_row(row), "f[generation=2]");
}

Test(text, says_a_note_once_for_all_its_subjects)
{
    struct snapshot *snapshot = snapshot_of(NULL, 0);

    snapshot->notes = (struct note[]){{"b", "same"}, {NULL, "other"}, {"a", "same"}};
    snapshot->note_count = 3;
    expect_contains(text_of(NULL, snapshot, (struct backend_options){0}),
                    "note:      other\n           a, b: same\n");
}

Test(text, marks_samples_and_lists_losses)
{
    const char *text = sample_with(0);

    expect_contains(text, "lookup     15  ~12.0/s");
    expect_contains(text, "sampled 25.0% of the calls");
    expect_contains(text, "lost:      15 unwound (calls that never returned");
    expect_contains(text, "  capacity      -\n");
    expect_contains(text, "estimated 0.50% (25.0 ms in probes), budget 5.0%");
}

Test(text, takes_rates_over_the_latest_interval)
{
    struct snapshot *later = held(sample_snapshot(5));

    later->elapsed_ns = 2 * NS_PER_S;

    const char *text = text_of(held(sample_snapshot(1)), later, (struct backend_options){0});

    expect_contains(text, "rates over the last 1.00 s");
    expect_contains(text, "1500   75.0%  1.20k/s");
    expect_contains(text, "last 1.00 s     20");
}

Test(text, takes_no_rate_over_a_reset)
{
    struct snapshot *later = held(sample_snapshot(5));

    later->elapsed_ns = 2 * NS_PER_S;
    for (size_t i = 0; i < later->row_count; i++)
        ((struct row *)later->rows)[i].since_ns = 1750 * NS_PER_MS;
    expect_contains(text_of(held(sample_snapshot(1)), later, (struct backend_options){0}),
                    "counting since 1.75 s, rates over the last 250 ms");
}

Test(text, shows_collections_heaps_and_tasks)
{
    const char *text = sample_with(0);

    expect_contains(text, "gc: 3.0% of the time in GC; the program asked for 5, the last with "
                          "1.00 MiB free\n");
    expect_contains(text, "heap[old]  64.0 MiB          10  40.0 MiB             0  0 B\n");
    expect_contains(text, "expansion  4.00 MiB  150 us         3      2.5%  allocation\n");
    expect_contains(text, "jobs[compile]     10  2.00/s  life       50.0 ms  3.00 ms  5.00 ms");
    expect_contains(text, "wait       20.0 ms  1.00 ms  2.00 ms");
}

Test(text, shows_a_flat_profile_in_total_and_by_thread)
{
    const char *text = sample_with(0);

    expect_contains(text, "cpu incl  method\n"
                          "    100  20.0/s     500 ms  50.0%     800 ms   80.0%   8.00 ms    250 ms"
                          "    400 ms  parse\n");
    expect_contains(text, "  thread worker/42: 500 ms\n");
    expect_contains(sample_with(.sort = SORT_CALLS, .top = 1), "lex\n  ... and 2 more");
    expect_contains(sample_with(.sort = SORT_INCLUSIVE, .top = 1), "serve\n  ... and 2 more");
    expect_contains(sample_with(.cpu_clock = true), "    100  20.0/s    250 ms  50.0%");
}

Test(text, shows_callers_and_callees)
{
    const char *text = sample_with(.view = VIEW_CALLERS);

    expect_contains(text, "400 ms    called by serve\n   2000 ");
    expect_contains(text, "150 ms    calls lex\n");
}

Test(text, shows_the_call_tree)
{
    expect_contains(
        sample_with(.view = VIEW_TREE),
        "  10     200 ms  20.0%     1.00 s  100.0%    100 ms    100 ms    500 ms  serve\n"
        "    100     500 ms  50.0%     800 ms   80.0%   8.00 ms    250 ms    400 ms    parse\n"
        "   2000     300 ms  30.0%     300 ms   30.0%    150 us    150 ms    150 ms      lex\n");
}

Test(text, keeps_hostile_names_as_text)
{
    const char *text = sample_with(0);

    expect_contains(text, "d:e\\n\\x1b[31m\\xff\xc3\xa9]");
    cr_expect_null(strpbrk(text, "\x1b\xff"));
}

Test(text, shortens_long_names_and_keeps_them_apart)
{
    const char *arguments =
        "std::basic_string<char, std::char_traits<char>, std::allocator<char> >";
    const struct row rows[] = {
        {.name = textf("std::map<%s, int>::find", arguments), .group = "count", .observed = 1},
        {.name = textf("std::map<%s, long>::find", arguments), .group = "count", .observed = 1},
    };
    const char *text = text_of(NULL, snapshot_of(rows, 2), (struct backend_options){0});
    const char *title = "std::map<…>::find #";
    const char *first = strstr(text, title);
    const char *second = first ? strstr(first + 1, title) : NULL;

    cr_assert_not_null(second, "%s", text);
    cr_expect_neq(strncmp(first, second, strlen(title) + 4), 0, "%s", text);
    cr_expect_null(strstr(text, "allocator"));
}

Test(text, has_no_notes_on_rows_that_are_left_out)
{
    const struct row rows[] = {{.name = "hot", .group = "count", .observed = 1, .counter = 9},
                               {.name = "cold", .group = "count", .observed = 1, .counter = 1}};
    const struct note notes[] = {{"hot", "first"}, {"cold", "second"}, {"probes", "third"}};
    struct snapshot *snapshot = snapshot_of(rows, 2);

    snapshot->notes = notes;
    snapshot->note_count = ARRAY_SIZE(notes);

    const char *text = text_of(NULL, snapshot, (struct backend_options){.top = 1});

    expect_contains(text, "hot: first");
    expect_contains(text, "probes: third");
    cr_expect_null(strstr(text, "second"), "%s", text);
}

Test(text, says_how_many_of_the_silent_rows_were_only_sampled)
{
    struct row rows[30];

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        rows[i] = (struct row){.name = textf("f%zu", i),
                               .group = "count",
                               .kind = METRIC_COUNTER,
                               .observed = i < 12 ? 0.5 : 1,
                               .never_fired = true};
    expect_contains(text_of(NULL, snapshot_of(rows, ARRAY_SIZE(rows)), (struct backend_options){0}),
                    "30 never fired (12 of them were sampled, and may have been called): f0, ");
}
