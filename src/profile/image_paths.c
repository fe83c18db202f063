// Turns the paths of an image into nodes of the profile.
#include <sys/param.h>

#include "profile/image_reading.h"
#include "profile/kernel.h"

static struct path partial_root(struct reading *reading, uint64_t end)
{
    return (struct path){.node = profile_node(reading->profile, NODE_ROOT, SITE_PARTIAL),
                         .end = (uint8_t)MIN(end, STACK_ENDS)};
}

// What hangs from a missing path is as good as a walk that stopped early.
struct path image_find_stray_path(struct reading *reading, const struct writer *writer,
                                  uint64_t number)
{
    uint32_t stray = map_find(&reading->stray_index, writer->number, number);
    if (stray < reading->strays.count)
        return reading->strays.items[stray];
    struct path missing = partial_root(reading, STACK_ENDS);
    missing.has_gap = true;
    return missing;
}

static void define_path(struct reading *reading, struct writer *writer, uint64_t number,
                        struct path path)
{
    if (number - 1 == writer->paths.count) {
        *VECTOR_ADD(&writer->paths) = path;
        return;
    }
    uint32_t fresh = (uint32_t)reading->strays.count;
    if (map_intern(&reading->stray_index, writer->number, number, fresh) == fresh)
        *VECTOR_ADD(&reading->strays) = path;
}

static struct path extend_path(struct reading *reading, const struct writer *writer,
                               const struct path_reader *frame)
{
    if (frame->space == FRAME_ROOT)
        return stack_end_is_complete(frame->address)
                   ? (struct path){NODE_ROOT, (uint8_t)frame->address}
                   : partial_root(reading, frame->address);
    struct path path = reading_path(reading, writer, frame->parent);
    if (frame->space == FRAME_SYSTEM_CALL && path.is_ours) // wrappers leave waiting to libc
        return (struct path){NODE_ROOT, path.end};
    if (frame->space == FRAME_KERNEL || frame->space == FRAME_SYSTEM_CALL) {
        if (path.node != NODE_ROOT) // else the agent made the call
            path.node = profile_node(
                reading->profile, path.node,
                kernel_site(reading->profile, reading->start, frame->space, frame->address));
        return path;
    }
    if (frame->space == FRAME_NAMED) {
        uint32_t site = map_find(&reading->named_sites, 0, frame->address);
        return (struct path){
            profile_node(reading->profile, path.node, site == NONE ? SITE_UNKNOWN : site), path.end,
            path.has_gap || site == NONE};
    }
    uint32_t module = map_find(&reading->modules, 0, frame->space);
    path.is_ours = module == HIDDEN;
    if (path.is_ours)
        return path;
    path.has_gap |= module == NONE && frame->space >= FRAME_FIRST_MODULE;
    uint32_t site =
        frame->space == FRAME_SIGNAL ? SITE_SIGNAL
        : frame->space == FRAME_CONSTRUCT
            ? constructs_marker(reading->profile, &reading->image->constructs, frame->address)
        : module == NONE ? SITE_UNKNOWN
                         : profile_site(reading->profile, module, frame->address);
    path.node = profile_node(reading->profile, path.node, site);
    return path;
}

// Gives a step to a path that leads through generated code.
static struct path note_jit_step(struct reading *reading, const struct writer *writer,
                                 const struct path_reader *frame, struct path path)
{
    if (!reading->jit_names.symbols.count || frame->space == FRAME_ROOT || path.node == NODE_ROOT)
        return path;
    struct path parent = reading_path(reading, writer, frame->parent);
    path.jit_step = path.node == parent.node
                        ? parent.jit_step
                        : jit_names_extend(&reading->jit_names, parent.jit_step, parent.node,
                                           reading->profile->nodes.items[path.node].site,
                                           frame->space == FRAME_UNKNOWN ? frame->address : 0);
    return path;
}

bool image_read_paths(struct reading *reading, struct writer *writer, struct cursor body)
{
    struct path_reader reader = record_read_paths(body);
    while (record_next_path(&reader)) {
        if (!reader.path)
            return false;
        define_path(reading, writer, reader.path,
                    note_jit_step(reading, writer, &reader, extend_path(reading, writer, &reader)));
    }
    return !reader.body.failed;
}
