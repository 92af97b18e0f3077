/* [MODULE:]PATTERN, usdt:[MODULE:]PROVIDER:NAME and uprobe:PATH:FUNC. */
#include "spec/parse.h"
#include "util/log.h"

#include <ctype.h>
#include <errno.h>

#define MAX_PROBE_LENGTH 4096
#define MAX_ADDRESS_DIGITS 16

static bool take_prefix(char **text, const char *prefix)
{
    size_t length = strlen(prefix);

    if (strncasecmp(*text, prefix, length) != 0 || (*text)[length] == ':')
        return false;
    *text += length;
    return true;
}

/* Cuts off what stands before the first colon that is neither half of `::` nor in brackets. */
static char *take_field(char **text)
{
    char *field = *text;
    int brackets = 0;

    for (char *c = field; *c && *c != '"'; c++) {
        brackets += (*c == '[') - (*c == ']');
        if (*c != ':' || brackets > 0)
            continue;
        if (c[1] == ':') {
            c++;
            continue;
        }
        *c = '\0';
        *text = c + 1;
        return field;
    }
    return NULL;
}

static char *unquote(char *text)
{
    size_t length = strlen(text);

    if (length < 2 || text[0] != '"' || text[length - 1] != '"')
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

static const char *split_marker(char *text, struct probe_spec *probe)
{
    const char *first = take_field(&text);
    const char *second = take_field(&text);

    if (!first || !*first || (second && !*second) || !*text || strchr(text, ':'))
        return "a marker is written usdt:[MODULE:]PROVIDER:NAME";
    probe->pattern = text;
    if (second || strchr(first, '/')) {
        probe->module = first;
        probe->provider = second ?: "*";
    } else {
        probe->provider = first;
    }
    return NULL;
}

static bool is_bad_address(const char *pattern)
{
    if (strncasecmp(pattern, "0x", 2) != 0)
        return false;

    size_t digits = strspn(pattern + 2, "0123456789abcdefABCDEF");

    return !digits || digits > MAX_ADDRESS_DIGITS || pattern[2 + digits];
}

/* bpftrace's short kinds, as in u:PATH:FUNC. With no second field, `u` is the name of a module. */
static bool take_alias(char **text, const char *alias)
{
    size_t length = strlen(alias);

    if (strncmp(*text, alias, length) != 0)
        return false;

    auto_free char *copy = xstrdup(*text + length);
    char *rest = copy;

    return take_field(&rest) && take_prefix(text, alias);
}

static const char *split_function(char *text, struct probe_spec *probe)
{
    bool bpftrace = take_prefix(&text, "uprobe:") || take_alias(&text, "u:");

    probe->module = take_field(&text);
    if (bpftrace)
        take_prefix(&text, "cpp:");
    probe->pattern = unquote(text);
    if (probe->module && !*probe->module)
        return "the module before the colon is empty; name one, or leave the colon out";
    if (!*probe->pattern)
        return "it names no function; write [MODULE:]PATTERN, with '*' for every function";
    if (is_bad_address(probe->pattern))
        return "an address is 0x and up to 16 hexadecimal digits, as nm prints it";
    return NULL;
}

static const char *split(char *text, struct probe_spec *probe)
{
    static const char *const kernel_kinds[] = {"kprobe:", "kretprobe:", "tracepoint:", "kfunc:"};

    for (size_t i = 0; i < ARRAY_SIZE(kernel_kinds); i++) {
        if (take_prefix(&text, kernel_kinds[i]))
            return "only a process's own code can be probed, not the kernel; try libc:FUNCTION";
    }
    if (take_prefix(&text, "uretprobe:") || take_alias(&text, "ur:"))
        return "write uprobe: instead; a metric that uses retval or duration is read at the return";
    if (take_prefix(&text, "usdt:") || take_alias(&text, "U:"))
        return split_marker(text, probe);
    return split_function(text, probe);
}

int parse_probe(const struct parse_scope *scope, const char *text, struct probe_spec *probe)
{
    while (isspace((unsigned char)*text))
        text++;

    size_t length = strlen(text);

    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    if (length > MAX_PROBE_LENGTH)
        return fail(-EINVAL, "%s: a probe is at most %d bytes long", scope->origin,
                    MAX_PROBE_LENGTH);
    *probe = (struct probe_spec){.text = arena_printf(scope->arena, "%.*s", (int)length, text)};

    const char *fault = split(arena_strdup(scope->arena, probe->text), probe);

    if (fault)
        return fail(-EINVAL, "%s: bad probe '%s': %s", scope->origin, probe->text, fault);
    if (probe->module && strcmp(probe->module, "*") == 0)
        probe->module = NULL;
    return 0;
}
