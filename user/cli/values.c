#include "cli/values.h"

#include "cli/command.h"

#include <inttypes.h>
#include <libiberty/safe-ctype.h>
#include <limits.h>
#include <math.h>

#define DIGITS "0123456789"
#define LONGEST_DURATION_NS 0x1p62 /* 146 years: a clock reading can still be added to it */

/* Reads a plain decimal: strtod alone would also take a sign, "inf" and hexadecimal. */
static const char *read_decimal(const char *text, double *number)
{
    size_t length = strspn(text, DIGITS ".");
    char *end = NULL;

    *number = strtod(text, &end);
    return length && end == text + length ? end : NULL;
}

static bool read_whole(const char *text, uint64_t *number)
{
    if (!*text || text[strspn(text, DIGITS)])
        return false;
    errno = 0;
    *number = strtoull(text, NULL, 10);
    return errno == 0;
}

int value_duration(const char *option, const char *text, uint64_t *ns)
{
    static const struct {
        const char *suffix;
        uint64_t ns;
    } units[] = {{"", NS_PER_S},        {"ns", 1},       {"us", NS_PER_US},
                 {"ms", NS_PER_MS},     {"s", NS_PER_S}, {"m", 60 * NS_PER_S},
                 {"h", 3600 * NS_PER_S}};
    double number = 0;
    const char *suffix = read_decimal(text, &number);

    for (size_t i = 0; suffix && i < ARRAY_SIZE(units); i++) {
        if (strcasecmp(suffix, units[i].suffix) != 0)
            continue;
        number = round(number * (double)units[i].ns);
        if (number >= LONGEST_DURATION_NS)
            return usage_error("%s %s is too long; the most is 146 years", option, text);
        *ns = (uint64_t)number;
        return 0;
    }
    return usage_error("%s takes a duration such as 1, 0.5, 500ms or 2m, not '%s'", option, text);
}

int value_number(const char *option, const char *text, uint64_t least, uint64_t most,
                 uint64_t *number)
{
    if (read_whole(text, number) && *number >= least && *number <= most)
        return 0;
    return usage_error("%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", option,
                       least, most, text);
}

int value_choice(const char *option, const char *text, const char *const *words, unsigned *index)
{
    auto_free char *choices = xstrdup("");

    for (unsigned i = 0; words[i]; i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *index = i;
            return 0;
        }
        if (i)
            choices = reconcat(choices, choices, words[i + 1] ? ", " : " or ", NULL);
        choices = reconcat(choices, choices, words[i], NULL);
    }
    return usage_error("%s takes %s, not '%s'", option, choices, text);
}

static void add_pid(pid_list *pids, pid_t pid)
{
    vec_each (known, pids) {
        if (*known == pid)
            return;
    }
    (void)vec_push(pids, pid);
}

/* White space separates too, so that -p "$(pidof nginx)" works. */
int value_pids(const char *option, const char *text, pid_list *pids)
{
    static const char separators[] = ", \t\r\n";
    auto_free char *copy = xstrdup(text);
    char *rest = NULL;
    char *word = strtok_r(copy, separators, &rest);

    if (!word)
        return usage_error("%s was given no pid; is the process running?", option);
    for (; word; word = strtok_r(NULL, separators, &rest)) {
        uint64_t pid = 0;

        if (!read_whole(word, &pid) || pid == 0 || pid > INT_MAX)
            return usage_error("%s takes process ids such as 1234 or 12,34, not '%s'%s", option,
                               word, ISALPHA(*word) ? "; `pidof NAME` prints them" : "");
        add_pid(pids, (pid_t)pid);
    }
    return 0;
}

int value_budget(const char *option, const char *text, double *percent)
{
    if (strcasecmp(text, "off") == 0) {
        *percent = 0;
        return 0;
    }

    const char *rest = read_decimal(text, percent);

    if (rest && (!*rest || strcmp(rest, "%") == 0) && *percent > 0 && *percent <= 100)
        return 0;
    return usage_error("%s takes a percentage above 0 and up to 100, or 'off', not '%s'", option,
                       text);
}

int value_once(const char *option, const char *text, const char **kept)
{
    if (*kept)
        return usage_error("%s can be given only once", option);
    if (!*text)
        return usage_error("%s was given an empty value", option);
    *kept = text;
    return 0;
}

int value_one_pid(const char *option, const char *text, pid_t *pid)
{
    pid_list pids = {0};
    int error = value_pids(option, text, &pids);

    if (!error && (pids.count != 1 || *pid))
        error = usage_error("this command looks at one process: give %s one pid", option);
    else if (!error)
        *pid = pids.items[0];
    vec_free(&pids);
    return error;
}
