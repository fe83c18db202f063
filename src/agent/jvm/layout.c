#include "agent/jvm/layout.h"

#include <string.h>

#include "agent/sync/exports.h"
#include "base/memory.h"

struct layout layout;

// The exported variables that describe the two tables.
enum {
    FIELDS,
    FIELD_STRIDE,
    FIELD_TYPE,
    FIELD_NAME,
    FIELD_IS_STATIC,
    FIELD_OFFSET,
    FIELD_ADDRESS,
    TYPES,
    TYPE_STRIDE,
    TYPE_NAME,
    TYPE_SIZE,
    VARIABLES
};

static const void *variables[VARIABLES];

bool layout_find_tables(const struct dl_phdr_info *library)
{
    static const char *const names[VARIABLES] = {"gHotSpotVMStructs",
                                                 "gHotSpotVMStructEntryArrayStride",
                                                 "gHotSpotVMStructEntryTypeNameOffset",
                                                 "gHotSpotVMStructEntryFieldNameOffset",
                                                 "gHotSpotVMStructEntryIsStaticOffset",
                                                 "gHotSpotVMStructEntryOffsetOffset",
                                                 "gHotSpotVMStructEntryAddressOffset",
                                                 "gHotSpotVMTypes",
                                                 "gHotSpotVMTypeEntryArrayStride",
                                                 "gHotSpotVMTypeEntryTypeNameOffset",
                                                 "gHotSpotVMTypeEntrySizeOffset"};
    layout.library_start = library->dlpi_addr;
    for (size_t i = 0; i < library->dlpi_phnum; i++)
        if (library->dlpi_phdr[i].p_type == PT_LOAD)
            layout.library_end =
                library->dlpi_addr + library->dlpi_phdr[i].p_vaddr + library->dlpi_phdr[i].p_memsz;
    struct exports exports = exports_of(library);
    for (size_t i = 0; i < VARIABLES; i++)
        if (!(variables[i] = exports_find(&exports, names[i], NULL)))
            return false;
    return true;
}

static uintptr_t number_at(const void *place)
{
    return (uintptr_t) * (const uint64_t *)place;
}

static const char *pointer_at(const void *place)
{
    return *(const char *const *)place;
}

static const char *column(const char *entry, int which)
{
    return entry + number_at(variables[which]);
}

#define EACH_ENTRY(entry, table, stride, first)              \
    for (const char *(entry) = pointer_at(variables[table]); \
         (entry) && pointer_at(column(entry, first)); (entry) += number_at(variables[stride]))

static bool find_size(const char *type, uintptr_t *size)
{
    EACH_ENTRY(entry, TYPES, TYPE_STRIDE, TYPE_NAME)
    {
        if (strcmp(pointer_at(column(entry, TYPE_NAME)), type) == 0) {
            *size = number_at(column(entry, TYPE_SIZE));
            return true;
        }
    }
    return false;
}

static bool find_field(const char *name, uintptr_t *value)
{
    EACH_ENTRY(entry, FIELDS, FIELD_STRIDE, FIELD_TYPE)
    {
        const char *type = pointer_at(column(entry, FIELD_TYPE));
        size_t length = *type == *name ? strlen(type) : 0;
        if (!length || strncmp(name, type, length) != 0 || name[length] != ':' ||
            strcmp(name + length + 2, pointer_at(column(entry, FIELD_NAME))) != 0)
            continue;
        *value = *(const int32_t *)column(entry, FIELD_IS_STATIC)
                     ? (uintptr_t)pointer_at(column(entry, FIELD_ADDRESS))
                     : number_at(column(entry, FIELD_OFFSET));
        return true;
    }
    return false;
}

static bool find_first(const char *const *names, uintptr_t *value)
{
    for (; *names; names++)
        if (strchr(*names, ':') ? find_field(*names, value) : find_size(*names, value))
            return true;
    return false;
}

bool layout_read(void)
{
    static const struct {
        uintptr_t *value;
        bool is_needed;
        const char *names[4];
    } members[] = {
#define NEEDED(member, ...) {&layout.member, true, {__VA_ARGS__}},
#define OPTIONAL(member, ...) {&layout.member, false, {__VA_ARGS__}},
        LAYOUT_NEEDED(NEEDED) LAYOUT_OPTIONAL(OPTIONAL)};
    for (size_t i = 0; i < COUNT_OF(members); i++)
        if (!find_first(members[i].names, members[i].value) && members[i].is_needed)
            return false;
    // Up to Java 8, which has one heap of code, HotSpot counted its versions apart.
    layout.release = layout.heaps ? peek_int(layout.version) : 8;
    return (layout.heaps ? layout.list_items : layout.only_heap) &&
           (layout.blob_code || layout.blob_code_offset) &&
           (layout.compiled_immutable || layout.compiled_places_end) &&
           (layout.compiled_scopes || layout.compiled_scopes_offset) &&
           (layout.compiled_metadata || (layout.blob_mutable && layout.blob_relocation_size));
}

uintptr_t layout_find_flag(const char *name)
{
    uintptr_t flag = peek_word(layout.flags);
    for (uintptr_t left = peek_word(layout.flag_count); left; left--, flag += layout.flag_size) {
        const char *own = (const char *)peek_word(flag + layout.flag_name);
        if (own && strcmp(own, name) == 0)
            return flag;
    }
    return 0;
}

const char *layout_routine_at(uintptr_t address)
{
    EACH_ENTRY(entry, FIELDS, FIELD_STRIDE, FIELD_TYPE)
    {
        if (address && strcmp(pointer_at(column(entry, FIELD_TYPE)), "StubRoutines") == 0 &&
            peek_word((uintptr_t)pointer_at(column(entry, FIELD_ADDRESS))) == address)
            return pointer_at(column(entry, FIELD_NAME)) + 1; // after its underscore
    }
    return NULL;
}

// A number ends with its first low byte, or its fifth. From Java 20 on no byte is 0.
uint32_t layout_next_number(uintptr_t *stream)
{
    enum {
        FIRST_HIGH_BYTE = 192,
        BITS = 6,
        MAX_BYTES = 5
    };
    uint32_t number = 0, least = layout.release >= 20;
    for (int i = 0; i < MAX_BYTES; i++) {
        uint32_t byte = peek_u8((*stream)++);
        number += (byte - least) << (BITS * i);
        if (byte < FIRST_HIGH_BYTE)
            break;
    }
    return number;
}
