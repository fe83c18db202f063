// What the files behind image.h share while one image is read. Nothing else includes this.
#pragma once

#include "profile/image.h"
#include "profile/jit_names.h"

#define HIDDEN (NONE - 1) // the agent, whose wrappers are no frames of the program's

struct path {
    uint32_t node; // NODE_ROOT for a root
    uint8_t end;
    bool has_gap;      // a path or a module that it refers to is missing
    bool is_ours;      // its innermost frame is the agent's
    uint32_t jit_step; // unless it is 0, the node depends on the time
};

struct writer {
    uint32_t number;
    uint32_t sequences[STREAM_SAMPLES + 1]; // of each stream's next chunk
    VECTOR(struct path) paths;              // from number 1 on, as far as none is missing
};

struct reading {
    struct image *image;
    struct profile *profile;
    const char *experiment;
    const struct image_file *file;
    const struct record_image *start;
    uint64_t end_time;       // 0 while the image runs, and if it was killed
    uint64_t others_read_at; // by the thread that ended it; 0 if it was alone
    bool verified;           // the current chunk
    struct map modules, writer_index, thread_index, entry_index, stray_index;
    struct map tally_index, counted_index;
    struct map named_sites; // by the number of their frames
    struct jit_names jit_names;
    VECTOR(struct writer) writers;
    VECTOR(struct path) strays; // paths past a gap, whose numbers can be anything
};

// These two give false for a damaged record. The first takes those that mean the same in any
// stream.
bool image_read_record(struct reading *reading, uint64_t kind, struct cursor body);
bool image_read_paths(struct reading *reading, struct writer *writer, struct cursor body);
void image_read_live_sums(struct reading *reading, struct cursor payload);
// One that lies past a gap in its writer's numbers, or is missing.
struct path image_find_stray_path(struct reading *reading, const struct writer *writer,
                                  uint64_t number);

static inline struct path reading_path(struct reading *reading, const struct writer *writer,
                                       uint64_t number)
{
    return number - 1 < writer->paths.count ? writer->paths.items[number - 1]
                                            : image_find_stray_path(reading, writer, number);
}

// These two add what is new.
static inline uint32_t reading_thread(struct reading *reading, uint64_t number)
{
    struct image *image = reading->image;
    uint32_t index = map_intern(&reading->thread_index, 0, number, (uint32_t)image->threads.count);
    if (index == image->threads.count)
        VECTOR_ADD(&image->threads)->start.thread = number;
    return index;
}

static inline struct tally *reading_tally(struct reading *reading, uint32_t thread, uint64_t source)
{
    struct image *image = reading->image;
    uint32_t index =
        map_intern(&reading->tally_index, thread, source, (uint32_t)image->tallies.count);
    if (index == image->tallies.count)
        *VECTOR_ADD(&image->tallies) = (struct tally){thread, source};
    return &image->tallies.items[index];
}
