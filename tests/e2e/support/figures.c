/* Reading JSON reports. */
#include "figures.h"

#include "scratch.h"

#include <criterion/criterion.h>
#include <inttypes.h>

struct json_object *parse_json(const char *text)
{
    struct json_object *object = json_tokener_parse(text);

    cr_assert_not_null(object, "not JSON: %.3000s", text);
    return keep(object);
}

const char *show_json(struct json_object *object)
{
    return textf("%.3000s", json_object_to_json_string_ext(object, JSON_C_TO_STRING_PLAIN));
}

struct json_object *get_field(struct json_object *object, const char *path)
{
    auto_free char *pointer = xasprintf("/%s", path);
    struct json_object *field = NULL;

    if (json_pointer_get(object, pointer, &field))
        cr_assert_fail("no field %s in %s", path, show_json(object));
    return field;
}

static struct json_object *get_typed(struct json_object *object, const char *path, json_type type)
{
    struct json_object *field = get_field(object, path);
    bool whole_number = type == json_type_double && json_object_is_type(field, json_type_int);

    if (!json_object_is_type(field, type) && !whole_number)
        cr_assert_fail("%s is no %s in %s", path, json_type_to_name(type), show_json(object));
    return field;
}

int64_t get_int(struct json_object *object, const char *path)
{
    return json_object_get_int64(get_typed(object, path, json_type_int));
}

double get_double(struct json_object *object, const char *path)
{
    return json_object_get_double(get_typed(object, path, json_type_double));
}

const char *get_text(struct json_object *object, const char *path)
{
    return json_object_get_string(get_typed(object, path, json_type_string));
}

size_t get_length(struct json_object *object, const char *path)
{
    return json_object_array_length(get_typed(object, path, json_type_array));
}

struct json_object *get_item(struct json_object *object, const char *path, size_t index)
{
    if (index >= get_length(object, path))
        cr_assert_fail("no item %zu in %s of %s", index, path, show_json(object));
    return json_object_array_get_idx(get_field(object, path), index);
}

static bool has_label(struct json_object *metric, const char *label)
{
    size_t length = strcspn(label, "=");
    auto_free char *name = xstrndup(label, length);
    struct json_object *value = json_object_object_get(get_field(metric, "labels"), name);

    return value && label[length] && !strcmp(json_object_get_string(value), label + length + 1);
}

static bool is_selected(struct json_object *metric, const char *const *selector)
{
    bool selected = !strcmp(get_text(metric, "name"), selector[0]);

    for (size_t i = 1; selected && selector[i]; i++)
        selected = has_label(metric, selector[i]);
    return selected;
}

struct json_object *lookup_metricv(struct json_object *report, const char *const *selector)
{
    struct json_object *found = NULL;

    for (size_t i = 0; i < get_length(report, "metrics"); i++) {
        struct json_object *metric = get_item(report, "metrics", i);

        if (!is_selected(metric, selector))
            continue;
        if (found)
            cr_assert_fail("two metrics match: %s and %s", show_json(found), show_json(metric));
        found = metric;
    }
    return found;
}

struct json_object *find_metricv(struct json_object *report, const char *const *selector)
{
    struct json_object *metric = lookup_metricv(report, selector);

    if (!metric)
        cr_assert_fail("no metric %s %s in %s", selector[0], selector[1] ? selector[1] : "",
                       show_json(report));
    return metric;
}

/* Adds up a field over a metric's rows, or with no path counts them. */
int64_t sum_rows(struct json_object *report, const char *name, const char *path)
{
    int64_t sum = 0;

    for (size_t i = 0; i < get_length(report, "metrics"); i++) {
        struct json_object *metric = get_item(report, "metrics", i);

        if (!strcmp(get_text(metric, "name"), name))
            sum += path ? get_int(metric, path) : 1;
    }
    return sum;
}

size_t count_rows(struct json_object *report, const char *name)
{
    return (size_t)sum_rows(report, name, NULL);
}

int64_t count_lost(struct json_object *report, const char *cause)
{
    struct json_object *lost = get_typed(report, "lost", json_type_object);
    int64_t sum = 0;

    json_object_object_foreach(lost, name, count)
    {
        if (!cause || !strcmp(name, cause))
            sum += json_object_get_int64(count);
    }
    return sum;
}

void expect_int(struct json_object *object, const char *path, int64_t expected)
{
    int64_t value = get_int(object, path);

    cr_expect_eq(value, expected, "%s is %" PRId64 ", not %" PRId64 ", in %s", path, value,
                 expected, show_json(object));
}

void expect_between(struct json_object *object, const char *path, double low, double high)
{
    double value = get_double(object, path);

    cr_expect(value >= low && value <= high, "%s is %g, not from %g to %g, in %s", path, value, low,
              high, show_json(object));
}

void expect_text(struct json_object *object, const char *path, const char *expected)
{
    cr_expect_str_eq(get_text(object, path), expected, "%s is not '%s' in %s", path, expected,
                     show_json(object));
}
