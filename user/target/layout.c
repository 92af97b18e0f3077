/* The offsets of members in structures and classes, from DWARF. */
#include "target/debuginfo.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <errno.h>

#define MAX_DEPTH 32
#define MAX_STEPS 100000 /* through one type's members and bases, which may form a cycle */
#define MAX_UNPACKED_BYTES (4ULL << 30)

struct debug_data {
    struct mapping mapping;
    Elf *elf;
    Dwarf *dwarf;
};

struct query {
    const char *type;
    const char *member;
    uint64_t offset;
    unsigned steps;
};

static bool unpacks_within_limit(const struct image *image)
{
    uint64_t total = 0;

    vec_each (section, &image->sections) {
        if (strncmp(section->name, ".zdebug", strlen(".zdebug")) == 0)
            total += MIN(be64toh(span_number(section->contents, 4, 8)), UINT32_MAX);
        else if (section->header.sh_flags & SHF_COMPRESSED)
            total +=
                MIN(span_number(section->contents, offsetof(GElf_Chdr, ch_size), 8), UINT32_MAX);
    }
    return total < MAX_UNPACKED_BYTES - 1;
}

/* libelf writes to the section headers when it unpacks a section, so it gets a private mapping. */
static bool open_data(struct debug_data *data, const struct image *image)
{
    if (!unpacks_within_limit(image) ||
        mapping_open(&data->mapping, image->fd, image->mapping.size, true))
        return false;
    data->elf = elf_memory((char *)data->mapping.bytes, data->mapping.size);
    data->dwarf = data->elf ? dwarf_begin_elf(data->elf, DWARF_C_READ, NULL) : NULL;
    return data->dwarf;
}

static void close_data(struct debug_data *data)
{
    dwarf_end(data->dwarf);
    elf_end(data->elf);
    mapping_close(&data->mapping);
}

static const char *name_of(Dwarf_Die *die)
{
    const char *name = dwarf_diename(die);

    return name ? name : "";
}

static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;

    return dwarf_formref_die(dwarf_attr(die, DW_AT_type, &attribute), type) &&
           dwarf_peel_type(type, type) == 0;
}

/* Fails for a bit field or a virtual base. The members of a union have no location. */
static bool location_of(Dwarf_Die *member, uint64_t *offset)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;

    *offset = 0;
    if (dwarf_hasattr(member, DW_AT_bit_size) || dwarf_hasattr(member, DW_AT_declaration))
        return false;
    if (!dwarf_attr(member, DW_AT_data_member_location, &attribute))
        return true;
    if (dwarf_getlocation(&attribute, &operations, &count) || count != 1 ||
        operations[0].atom != DW_OP_plus_uconst)
        return false;
    *offset = operations[0].number;
    return true;
}

/* `path` is a member, or several joined by dots. Bases and nameless members are looked into. */
static bool find_member(struct query *query, Dwarf_Die *type, const char *path, uint64_t base,
                        int depth)
{
    size_t length = strcspn(path, ".");
    Dwarf_Die child;

    for (int end = depth < MAX_DEPTH ? dwarf_child(type, &child) : 1;
         !end && query->steps++ < MAX_STEPS; end = dwarf_siblingof(&child, &child)) {
        const char *name = name_of(&child);
        bool is_named = *name && strncmp(name, path, length) == 0 && !name[length];
        int tag = dwarf_tag(&child);
        Dwarf_Die inner;
        uint64_t offset;

        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || (*name && !is_named) ||
            !location_of(&child, &offset))
            continue;
        query->offset = base + offset;
        if ((is_named && !path[length]) ||
            (type_of(&child, &inner) &&
             find_member(query, &inner, is_named ? path + length + 1 : path, base + offset,
                         depth + 1)))
            return true;
    }
    return false;
}

static bool is_scope(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
           tag == DW_TAG_union_type;
}

/* Units that share a type's name may define it differently, so the first with the member wins. */
static bool find_type(struct query *query, Dwarf_Die *scope, const char *path)
{
    Dwarf_Die child;
    Dwarf_Die type;

    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        const char *name = is_scope(tag) || tag == DW_TAG_typedef ? name_of(&child) : "";
        size_t length = strlen(name);

        if (!length || strncmp(name, path, length) != 0)
            continue;
        if (strncmp(path + length, "::", 2) == 0 && find_type(query, &child, path + length + 2))
            return true;
        if (!path[length] && dwarf_peel_type(&child, &type) == 0 &&
            find_member(query, &type, query->member, 0, 0))
            return true;
    }
    return false;
}

static bool search_units(struct query *query, Dwarf *dwarf)
{
    Dwarf_CU *unit = NULL;
    Dwarf_Die root;

    while (dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0) {
        if (root.addr && find_type(query, &root, query->type))
            return true;
    }
    return false;
}

/* Left to itself, libdw would open whatever the link names, with no care for FIFOs or roots. */
static bool link_shared(struct module *module, const struct image *image, Dwarf *dwarf,
                        struct debug_data *shared)
{
    struct span link = image_contents(image, ".gnu_debugaltlink");
    const char *path = span_string(link, 0);
    struct image *file;
    bool is_open;

    /* libdw would look for what DWARF 5 puts in a supplementary file in this one. */
    if (image_section(image, ".debug_sup"))
        return false;
    if (!link.bytes) {
        dwarf_setalt(dwarf, dwarf);
        return true;
    }
    file = debuginfo_open_shared(module, path, span_from(link, strlen(path) + 1));
    is_open = file && open_data(shared, file);
    image_free(file);
    if (!is_open)
        return false;
    dwarf_setalt(dwarf, shared->dwarf);
    dwarf_setalt(shared->dwarf, shared->dwarf);
    return true;
}

static bool has_dwarf(const struct image *image)
{
    return image && (image_contents(image, ".debug_info").size ||
                     image_contents(image, ".zdebug_info").size);
}

static int search_module(struct module *module, struct query *query)
{
    const struct image *image = module->image;
    struct debug_data shared = {0};
    struct debug_data own = {0};
    int error = -ENODATA;

    if (!has_dwarf(image)) {
        debuginfo_fetch(module);
        image = debuginfo_separate(module);
    }
    if (has_dwarf(image) && open_data(&own, image) &&
        link_shared(module, image, own.dwarf, &shared))
        error = search_units(query, own.dwarf) || search_units(query, shared.dwarf) ? 0 : -ENOENT;
    close_data(&own);
    close_data(&shared);
    return error;
}

static const char *without_keyword(const char *type)
{
    static const char *const keywords[] = {"struct ", "class ", "union "};

    for (size_t i = 0; i < ARRAY_SIZE(keywords); i++) {
        if (strncmp(type, keywords[i], strlen(keywords[i])) == 0)
            return type + strlen(keywords[i]);
    }
    return type;
}

int module_member_offset(struct module *module, const char *type, const char *member,
                         uint64_t *offset)
{
    struct outcome *outcome = module_outcome(module, "offset %s %s", type, member);

    if (!outcome->is_known) {
        struct query query = {.type = without_keyword(type), .member = member};

        outcome->error = search_module(module, &query);
        outcome->value = query.offset;
        outcome->is_known = true;
    }
    if (!outcome->error)
        *offset = outcome->value;
    return outcome->error;
}
