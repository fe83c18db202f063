#include "profile/trace_index.h"

const struct outline *trace_index_outline(const struct trace_index *index, const char *path)
{
    uint32_t place = index ? map_find(&index->by_path, 0, XXH3_64bits(path, strlen(path))) : NONE;
    return index && place < index->outlines.count ? &index->outlines.items[place] : NULL;
}

uint64_t trace_index_key(const struct replay_request *request)
{
    uint64_t key = 0;
    for (size_t i = 0; i < request->input_count; i++)
        key = XXH3_64bits_withSeed(&request->inputs[i].clock, sizeof(struct clock_line),
                                   hash_pair(key, request->inputs[i].rank));
    return key;
}

struct cursor trace_index_checkpoint(const struct trace_index *index,
                                     const struct world_index *world, int64_t time)
{
    for (size_t i = world->checkpoints.count; i--;) {
        const struct checkpoint *each = &world->checkpoints.items[i];
        struct cursor file = cursor_over(index->file.bytes, index->file.size);
        cursor_take(&file, each->offset);
        struct cursor bytes = cursor_take(&file, each->size);
        if (each->reached < time && !bytes.failed &&
            XXH3_64bits(bytes.at, each->size) == each->checksum)
            return bytes;
    }
    return (struct cursor){0};
}

void trace_index_code(struct codec *codec, struct trace_index *index)
{
    scans_code(codec, &index->scans);
    CODE_EACH(codec, outline, &index->outlines)
        outline_code(codec, outline);
    CODE_PLAIN(codec, &index->comparisons);
    CODE_EACH(codec, world, &index->worlds) {
        CODE(codec, world->key);
        CODE_PLAIN(codec, &world->checkpoints);
        replay_result_code(codec, &world->result);
    }
}

void trace_index_destroy(struct trace_index *index)
{
    if (!index)
        return;
    mapped_file_drop(&index->file);
    file_list_drop(&index->files);
    scans_drop(&index->scans);
    VECTOR_EACH(outline, &index->outlines)
        outline_drop(outline);
    VECTOR_FREE(&index->outlines);
    map_drop(&index->by_path);
    VECTOR_FREE(&index->comparisons);
    VECTOR_EACH(world, &index->worlds) {
        VECTOR_FREE(&world->checkpoints);
        replay_result_drop(&world->result);
    }
    VECTOR_FREE(&index->worlds);
    free(index);
}
