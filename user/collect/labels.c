#include "collect/labels.h"

#include "snapshot/snapshot.h"
#include "text.h"

#include <bpf/bpf.h>
#include <inttypes.h>

static bool append_text(const struct prober *prober, uint64_t id, struct buffer *out)
{
    const char *constant = program_find_text(&prober->catalog.program, id);
    struct text text;

    if (constant || id == TEXT_OTHER ||
        bpf_map_lookup_elem(prober->kernel->maps.texts, &id, &text)) {
        buffer_puts(out, constant ?: OTHER_NAME);
        return true;
    }
    /* The flag may have been copied later than the bytes. */
    if (!text.ready || bpf_map_lookup_elem(prober->kernel->maps.texts, &id, &text))
        return false;

    size_t length = strnlen(text.bytes, TEXT_LIMIT + 1);
    size_t kept = MIN(length, TEXT_LIMIT);

    while (length > TEXT_LIMIT && kept > TEXT_LIMIT - 3 && (text.bytes[kept] & 0xc0) == 0x80)
        kept--; /* back to the start of a UTF-8 character */
    buffer_add(out, text.bytes, kept);
    buffer_puts(out, kept < length ? "…" : "");
    return true;
}

static void append_symbol(const struct prober *prober, uint64_t value, struct buffer *out)
{
    uint64_t slot = value >> SYMBOL_PROCESS_SHIFT;
    uint64_t address = slot < MAX_PROCESSES ? value ^ slot << SYMBOL_PROCESS_SHIFT : value;
    const struct target *target = slot < MAX_PROCESSES ? prober->slots[slot] : NULL;
    auto_free char *name = target ? process_symbolize(target->process, address) : NULL;

    if (name)
        buffer_puts(out, name);
    else
        buffer_printf(out, "%#" PRIx64, address);
}

static void append_number(const struct label_spec *label, enum expr_type type, uint64_t value,
                          struct buffer *out)
{
    for (size_t i = 0; i < label->name_count; i++) {
        if (label->names[i].value == (int64_t)value) {
            buffer_puts(out, label->names[i].name);
            return;
        }
    }
    if (type == TYPE_SIGNED)
        buffer_signed(out, (int64_t)value);
    else
        buffer_unsigned(out, value);
}

bool label_text(const struct prober *prober, const struct label_spec *label, enum expr_type type,
                uint64_t value, struct buffer *out)
{
    if (type == TYPE_STRING || (type == TYPE_THREAD && value == TEXT_OTHER))
        return append_text(prober, value, out);
    if (type == TYPE_THREAD) {
        bool is_whole = append_text(prober, value, out);

        buffer_putc(out, '/');
        buffer_unsigned(out, (uint32_t)value);
        return is_whole;
    }
    if (type == TYPE_SYMBOL)
        append_symbol(prober, value, out);
    else
        append_number(label, type, value, out);
    return true;
}
