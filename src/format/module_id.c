#include "format/module_id.h"

#include <sys/param.h>

#include "base/hash.h"

// Large code is hashed in evenly spread blocks, since a signal handler does it.
enum {
    BLOCK_SIZE = 4096,
    MAX_BLOCKS = 256
};

static void skip_padding(struct cursor *notes, const uint8_t *start, uint64_t alignment)
{
    size_t padding = (size_t)(start - notes->at) & (alignment - 1);
    cursor_take(notes, MIN(padding, cursor_left(notes)));
}

static bool find_note(struct cursor notes, uint64_t alignment, const char *owner, uint32_t type,
                      struct cursor *description)
{
    const uint8_t *start = notes.at;
    size_t owner_size = strlen(owner) + 1;
    alignment = alignment == 8 ? 8 : 4;
    while (cursor_left(&notes)) {
        uint64_t name_size = cursor_unsigned(&notes, 4), size = cursor_unsigned(&notes, 4);
        uint64_t note_type = cursor_unsigned(&notes, 4);
        struct cursor name = cursor_take(&notes, name_size);
        skip_padding(&notes, start, alignment);
        *description = cursor_take(&notes, size);
        skip_padding(&notes, start, alignment);
        if (!notes.failed && note_type == type && name_size >= owner_size &&
            memcmp(name.at, owner, owner_size) == 0)
            return true;
    }
    return false;
}

static uint64_t hash_code(const uint8_t *code, uint64_t size, uint64_t hash)
{
    uint64_t blocks = howmany(size, BLOCK_SIZE);
    uint64_t stride = MAX(howmany(blocks, MAX_BLOCKS), 1) * BLOCK_SIZE;
    hash += size;
    for (uint64_t at = 0; at < size; at += stride)
        hash = XXH64(code + at, MIN(BLOCK_SIZE, size - at), hash);
    return hash;
}

// A linker script can leave notes in the file and out of memory, where the agent would miss them.
static bool is_loaded_note(const Elf64_Phdr *note, const Elf64_Phdr *segments, size_t count)
{
    for (const Elf64_Phdr *load = segments; note->p_type == PT_NOTE && load < segments + count;
         load++) {
        uint64_t offset = note->p_offset - load->p_offset;
        if (load->p_type == PT_LOAD && load->p_flags & PF_R && offset < load->p_filesz &&
            note->p_filesz <= load->p_filesz - offset && note->p_vaddr == load->p_vaddr + offset)
            return true;
    }
    return false;
}

void module_id_compute(struct module_id *id, const Elf64_Phdr *segments, size_t count,
                       segment_reader *read, const void *context)
{
    *id = (struct module_id){0};
    for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
        const uint8_t *notes =
            is_loaded_note(segment, segments, count) ? read(context, segment) : NULL;
        struct cursor found;
        if (notes &&
            find_note(cursor_over(notes, segment->p_filesz), segment->p_align, "GNU",
                      NT_GNU_BUILD_ID, &found) &&
            cursor_left(&found)) {
            id->size = (uint8_t)MIN(cursor_left(&found), MODULE_ID_MAX);
            id->note = found.at;
            memcpy(id->bytes, found.at, id->size);
            return;
        }
    }
    uint64_t hash = 0;
    for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
        bool is_code = segment->p_type == PT_LOAD && segment->p_flags == (PF_R | PF_X);
        const uint8_t *code = is_code ? read(context, segment) : NULL;
        if (code)
            hash = hash_code(code, segment->p_filesz, hash);
    }
    id->from_content = true;
    id->size = sizeof hash;
    memcpy(id->bytes, &hash, sizeof hash);
}
