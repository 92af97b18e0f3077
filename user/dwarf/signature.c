/*
 * A function's parameters and results, and where they are.
 *
 * DWARF's own word on a parameter holds at the entry only in optimised code. Failing that, the
 * function's first instructions are traced, and failing that, the calling convention decides.
 */
#include "dwarf/frames.h"
#include "dwarf/operations.h"
#include "dwarf/scope.h"
#include "elf/golang.h"

#include <limits.h>

#define MAX_PARAMETERS 64
#define WORD_BYTES sizeof(uint64_t)

struct parameter {
    Dwarf_Die declared;
    Dwarf_Die concrete; /* which has the location; its addr is NULL if there is none */
};

struct reading {
    struct scope *scope;
    struct code_point point;
    enum language language;
    struct parameter parameters[MAX_PARAMETERS];
    size_t count;
    bool is_classified;       /* the convention has placed every parameter */
    bool has_result_register; /* the result's address comes in one that no parameter uses */
};

static const struct shape word_shape = {.size = WORD_BYTES,
                                        .alignment = WORD_BYTES,
                                        .fields = {{.size = WORD_BYTES}},
                                        .field_count = 1};

static bool find_concrete(Dwarf_Die *parent, Dwarf_Die *declared, Dwarf_Die *concrete, bool in_pack)
{
    die_each_child(child, parent)
    {
        if (die_origin(&child).addr == die_origin(declared).addr) {
            *concrete = child;
            return true;
        }
        if (!in_pack && dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack &&
            find_concrete(&child, declared, concrete, true))
            return true;
    }
    return false;
}

/* Go lists a result twice if the function defers a call. */
static bool is_listed(const struct reading *reading, Dwarf_Die *die)
{
    for (size_t i = 0; reading->language == LANGUAGE_GO && i < reading->count; i++) {
        Dwarf_Die other = reading->parameters[i].declared;

        if (strcmp(die_name(&other), die_name(die)) == 0 && strcmp(die_name(die), "_") != 0)
            return true;
    }
    return false;
}

static void list_parameters(struct reading *reading, Dwarf_Die *parent, bool in_pack)
{
    die_each_child(child, parent)
    {
        struct parameter parameter = {.declared = child};
        const char *name = die_name(&child);
        int tag = dwarf_tag(&child);

        reading->scope->is_variadic |= tag == DW_TAG_unspecified_parameters;
        if (tag == DW_TAG_GNU_formal_parameter_pack && !in_pack)
            list_parameters(reading, &child, true);
        if (tag != DW_TAG_formal_parameter || is_listed(reading, &child))
            continue;
        /* GCC describes a constructor with the hidden parameters of all its variants. */
        if (!find_concrete(&reading->scope->inner, &child, &parameter.concrete, false) &&
            (strcmp(name, "__in_chrg") == 0 || strcmp(name, "__vtt_parm") == 0))
            continue;
        if (reading->count == MAX_PARAMETERS)
            reading->scope->is_variadic = true;
        else
            reading->parameters[reading->count++] = parameter;
    }
}

/* Rust's convention is not fixed, but for these shapes it has always been that of C++. */
static bool rust_shape(struct debug *debug, const struct type *type, struct shape *shape)
{
    bool is_described = type_shape(debug, type, shape);

    if (type->size <= 2 * WORD_BYTES)
        return is_described &&
               (type->kind == KIND_STRUCT ? *type_own_name(type) == '&' : type->kind != KIND_ARRAY);
    /* Unless it is a pair of 128-bit numbers. */
    shape->stays_in_place =
        type->size != 4 * WORD_BYTES || (is_described && shape->field_count > 2);
    return shape->stays_in_place;
}

static bool shape_of(const struct reading *reading, const struct type *type, struct shape *shape)
{
    if (reading->language == LANGUAGE_RUST)
        return rust_shape(reading->scope->debug, type, shape);
    /* Clang may only declare it. */
    if (strncmp(type_own_name(type), "basic_string<", strlen("basic_string<")) == 0) {
        *shape = (struct shape){.stays_in_place = true};
        return true;
    }
    return type_shape(reading->scope->debug, type, shape);
}

static void add_result(struct reading *reading, struct convention *convention, const char *name,
                       struct type type)
{
    struct scope *scope = reading->scope;
    struct source_value *result = &scope->results[scope->result_count++];
    struct shape shape;

    *result = (struct source_value){.name = name, .type = type};
    if (shape_of(reading, &type, &shape))
        result->passing = arch_pass_result(convention, &shape);
    else
        reading->is_classified = false;
    result->location = location_of_passing(scope->debug->arena, &result->passing, EXPR_RESULT);
}

/* Rust passes the two words of a slice one by one, so they may be split, where C's never are. */
static void pass(struct reading *reading, struct convention *convention, struct source_value *value)
{
    struct shape shape;

    reading->is_classified = reading->is_classified && shape_of(reading, &value->type, &shape);
    if (!reading->is_classified)
        return;

    struct passing passing = arch_pass_parameter(convention, &shape);

    if (reading->language == LANGUAGE_RUST && passing.parts->field.size > WORD_BYTES)
        reading->is_classified = false;
    else
        value->passing = passing;
}

/* The number of parameters before a generic function's dictionary, or -1 if it has none. */
static int dictionary_place(const struct module *module, const char *name)
{
    const char *close = strrchr(name, ']');

    if (!close || !strstr(name, "go.shape."))
        return -1;
    if (!close[1])
        return 0;

    const char *method = close + 1 + (close[1] == ')');
    bool is_closure = strchr(method + 1, '.') || strchr(method, '-') ||
                      (strncmp(method, ".func", 5) == 0 && method[5] >= '0' && method[5] <= '9');

    if (is_closure)
        return -1;
    return golang_is_release(module, "1.18") || golang_is_release(module, "1.19") ? 0 : 1;
}

static void classify(struct reading *reading)
{
    struct scope *scope = reading->scope;
    struct convention convention = {.abi = scope->abi};
    struct convention go_results = convention;
    struct type result = type_of(&scope->inner);
    int dictionary = dictionary_place(scope->debug->module, die_name(&scope->inner));
    size_t kept = 0;

    reading->is_classified = true;
    if (result.kind != KIND_VOID)
        add_result(reading, &convention, "", result);
    reading->has_result_register =
        scope->result_count && scope->results->passing.is_address && !convention.registers;
    for (size_t i = 0; i < reading->count; i++) {
        Dwarf_Die *die = &reading->parameters[i].declared;
        struct source_value value = {.name = die_name(die), .type = type_of(die)};

        if (reading->language == LANGUAGE_GO && die_flag(die, DW_AT_variable_parameter)) {
            add_result(reading, &go_results, value.name, value.type);
            continue;
        }
        if ((int)kept == dictionary) {
            scope->hidden_word = convention.registers;
            arch_pass_parameter(&convention, &word_shape);
        }
        pass(reading, &convention, &value);
        reading->parameters[kept] = reading->parameters[i];
        scope->parameters[kept++] = value;
    }
    scope->parameter_count = reading->count = kept;
}

/* The register that holds the value's first byte or its address, or CPU_NONE. */
static enum cpu_register first_register(struct location location)
{
    const struct piece *piece = location_piece(location, 0, 1);
    const struct expr *expr = piece ? piece->expr : NULL;

    if (expr && expr->kind == EXPR_CAST)
        expr = expr->left;
    return expr && expr->kind == EXPR_REGISTER ? (enum cpu_register)expr->number : CPU_NONE;
}

static struct location locate(struct reading *reading, Dwarf_Die *die, const struct type *type)
{
    struct location location = {0};

    if (die->addr)
        location = operations_locate(&reading->point, die);
    if (die->addr && !location.count && reading->point.is_entry &&
        reading->language != LANGUAGE_GO) {
        struct passing traced = operations_trace(&reading->point, die, type->size);

        location = location_of_passing(reading->scope->debug->arena, &traced, EXPR_REGISTER);
    }
    return location;
}

/* With no convention to go by, a parameter has the number of the register that it is found in. */
static struct passing passing_found(const struct source_value *value)
{
    struct passing passing = {0};

    for (size_t i = 0; i < MIN(value->location.count, MAX_FIELDS); i++) {
        struct piece piece = value->location.pieces[i];
        const struct expr *expr = piece.expr;
        struct part part = {
            .field = {.offset = piece.offset, .size = MIN(piece.size, value->type.size)}};

        piece.offset = 0;
        part.reg = first_register((struct location){&piece, 1});
        passing.is_address |= piece.is_address && part.reg != CPU_NONE;
        if (piece.is_address && expr->kind == EXPR_ADD && expr->right->kind == EXPR_CONSTANT &&
            expr->left->kind == EXPR_REGISTER && expr->left->number == CPU_STACK_POINTER) {
            part.kind = PART_STACK;
            part.stack_offset = expr->right->number;
        }
        if (part.kind == PART_STACK || part.reg != CPU_NONE)
            passing.parts[passing.count++] = part;
    }
    return passing;
}

static struct location by_convention(struct reading *reading, const struct source_value *value)
{
    return location_of_passing(reading->scope->debug->arena, &value->passing, EXPR_REGISTER);
}

static void locate_parameters(struct reading *reading, const struct symbol *place)
{
    struct scope *scope = reading->scope;
    bool is_go = reading->language == LANGUAGE_GO;
    bool is_exported = is_go || die_flag(&scope->inner, DW_AT_external);
    bool may_be_dropped = false;
    bool disagrees = false;
    bool agrees = false;

    for (size_t i = 0; i < reading->count; i++) {
        struct source_value *value = &scope->parameters[i];
        Dwarf_Die *die = &reading->parameters[i].concrete;

        value->location = locate(reading, die, &value->type);
        value->is_assumed = !is_go && !(die->addr && dwarf_hasattr(die, DW_AT_location));

        enum cpu_register found = first_register(value->location);

        if (found != CPU_NONE && value->passing.count) {
            bool is_same = found == first_register(by_convention(reading, value));

            agrees |= is_same;
            disagrees |= !is_same;
        }
        /* Clang drops a static function's unused parameter, which shows only in the next. */
        may_be_dropped = value->is_assumed || (may_be_dropped && found == CPU_NONE);
    }
    /* LLVM may make that address an ordinary parameter, which shows only in the others. */
    if (reading->has_result_register && !is_exported && (disagrees || !agrees))
        scope->results->location = (struct location){0};
    scope->is_rearranged = !scope->is_entry || place->is_clone || scope->may_lack_result ||
                           (!is_exported && (disagrees || may_be_dropped));
    disagrees &= !scope->is_rearranged;
    for (size_t i = 0; i < reading->count; i++) {
        struct source_value *value = &scope->parameters[i];
        bool is_conventional = !scope->is_rearranged && !disagrees && value->passing.count;

        /* LLVM may pass a static function what a pointer points to, in the pointer's place. */
        is_conventional &= is_exported || !value->is_assumed ||
                           (value->type.kind != KIND_POINTER &&
                            value->type.kind != KIND_REFERENCE && value->type.kind != KIND_STRUCT);

        /* Go may give the place that a parameter is yet to be copied to. */
        if (is_conventional)
            value->location =
                location_join(scope->debug->arena, is_go ? (struct location){0} : value->location,
                              by_convention(reading, value));
        else if (scope->is_entry && (disagrees || !value->passing.count))
            value->passing = passing_found(value);
        value->is_assumed &= is_conventional;
    }
    scope->has_no_more = reading->is_classified && !scope->is_variadic && !is_go &&
                         reading->language != LANGUAGE_RUST && !disagrees;
}

static void read_signature(struct scope *scope, const struct symbol *place)
{
    struct reading reading = {
        .scope = scope,
        .language = die_language(&scope->inner),
        .point = {scope->debug, scope->function, scope->address, scope->is_entry, true}};
    bool is_copy = scope->inner.addr != scope->function.addr;
    Dwarf_Die source = die_origin(&scope->inner);

    /* Go leaves parameters with no name out of the abstract entry. */
    list_parameters(&reading, reading.language == LANGUAGE_GO && !is_copy ? &scope->inner : &source,
                    false);
    /* With only line tables, as from -g1, every function looks like void f(void). */
    scope->has_signature = reading.language != LANGUAGE_OTHER &&
                           (reading.count || dwarf_hasattr_integrate(&source, DW_AT_type));
    if (!scope->has_signature)
        return;
    scope->may_lack_result = die_number(&scope->inner, DW_AT_calling_convention, 0) == DW_CC_nocall;
    scope->parameters = arena_array(scope->debug->arena, struct source_value, reading.count);
    scope->results = arena_array(scope->debug->arena, struct source_value,
                                 reading.language == LANGUAGE_GO ? reading.count + 1 : 1);
    scope->indexes_through_pointers =
        reading.language == LANGUAGE_GO || reading.language == LANGUAGE_RUST;
    classify(&reading);
    locate_parameters(&reading, place);
}

struct scope scope_without_dwarf(struct debug *debug, const struct symbol *place)
{
    struct scope scope = {.debug = debug,
                          .abi = module_abi_at(debug->module, place->address),
                          .hidden_word = UINT_MAX,
                          .address = place->address};
    int dictionary = place->is_inside ? -1 : dictionary_place(debug->module, place->raw);

    /* Only a receiver that is a pointer is known to be one word. */
    if (!dictionary || (dictionary > 0 && strstr(place->raw, ".(*")))
        scope.hidden_word = (unsigned)dictionary;
    return scope;
}

struct scope scope_at(struct debug *debug, const struct symbol *place, uint64_t inner)
{
    struct scope scope = scope_without_dwarf(debug, place);

    if (!debug_function_at(debug, place->address, &scope.function))
        return scope;
    if (!inner || !dwarf_offdie(debug->own.dwarf, inner, &scope.inner))
        scope.inner = scope.function;
    scope.is_entry =
        scope.inner.addr == scope.function.addr && die_entry(&scope.function) == place->address;
    if (scope.is_entry || place->is_inside)
        read_signature(&scope, place);
    return scope;
}

static void append_values(struct buffer *out, struct debug *debug,
                          const struct source_value *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *name = *values[i].name == '~' ? "" : values[i].name;

        buffer_printf(out, "%s%s", i ? ", " : "", type_spell(debug, &values[i].type, name));
    }
}

const char *scope_signature(const struct scope *scope, const char *name)
{
    auto_buffer struct buffer text = {0};
    Dwarf_Die function = scope->inner;

    if (!scope->has_signature || scope->prototype)
        return scope->prototype;

    enum language language = die_language(&function);

    buffer_printf(&text, "%s(", name);
    append_values(&text, scope->debug, scope->parameters, scope->parameter_count);
    buffer_puts(&text, scope->is_variadic ? ", ...)" : ")");
    if (language == LANGUAGE_C || language == LANGUAGE_CXX) {
        struct type result = type_of(&function);

        return type_spell(scope->debug, &result, buffer_string(&text));
    }
    if (scope->result_count)
        buffer_puts(&text, language == LANGUAGE_RUST ? " -> "
                           : scope->result_count > 1 ? " ("
                                                     : " ");
    append_values(&text, scope->debug, scope->results, scope->result_count);
    buffer_puts(&text, scope->result_count > 1 ? ")" : "");
    return arena_strdup(scope->debug->arena, buffer_string(&text));
}

/* Go gives a function no line of its own, but its first instruction has one. */
const char *scope_source(const struct scope *scope)
{
    struct source_frame frames[MAX_INLINED + 1];
    Dwarf_Die function = scope->inner;

    if (!function.addr)
        return NULL;

    struct source_frame place = {.file = die_file(&function),
                                 .line = (uint32_t)die_number(&function, DW_AT_decl_line, 0)};

    if (!place.file || !place.line)
        place = frames[debug_frames_at(scope->debug, scope->address, frames) - 1];
    return place.file ? arena_printf(scope->debug->arena, "%s:%u", place.file, place.line) : NULL;
}
