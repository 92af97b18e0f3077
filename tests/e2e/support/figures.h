/* Reading JSON reports. A path names nested fields and indexes: "wall/inclusive", "buckets/3". */
#pragma once

#include "util/base.h"

#include <json-c/json.h>

struct json_object *parse_json(const char *text);
const char *show_json(struct json_object *object);

/*
 * The one metric with this name and these labels, given as "name=value"; it may have other labels.
 * find_metric fails the test unless there is exactly one. lookup_metric gives NULL for none.
 */
#define find_metric(report, ...) find_metricv(report, (const char *const[]){__VA_ARGS__, NULL})
#define lookup_metric(report, ...) lookup_metricv(report, (const char *const[]){__VA_ARGS__, NULL})
struct json_object *find_metricv(struct json_object *report, const char *const *selector);
struct json_object *lookup_metricv(struct json_object *report, const char *const *selector);

/* Over all the rows of a metric. */
size_t count_rows(struct json_object *report, const char *name);
int64_t sum_rows(struct json_object *report, const char *name, const char *path);
/* The events lost to one cause, or with NULL to all. */
int64_t count_lost(struct json_object *report, const char *cause);

/* These fail the test if the field is missing or of another type. get_field gives NULL for null. */
struct json_object *get_field(struct json_object *object, const char *path);
int64_t get_int(struct json_object *object, const char *path);
double get_double(struct json_object *object, const char *path);
const char *get_text(struct json_object *object, const char *path);
size_t get_length(struct json_object *object, const char *path);
struct json_object *get_item(struct json_object *object, const char *path, size_t index);

/* On failure these show the whole object, and let the test go on. */
void expect_int(struct json_object *object, const char *path, int64_t expected);
void expect_between(struct json_object *object, const char *path, double low, double high);
void expect_text(struct json_object *object, const char *path, const char *expected);
