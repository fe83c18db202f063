#include "serve/branches.h"

#include <sys/param.h>

enum {
    MOST_ROWS = 6000,
    MOST_CHILDREN = 500,
    MOST_HOT_LEVELS = 200
};

// A stack with self weight, on its way up from its innermost frame.
struct climber {
    uint32_t leaf, call;
};

// A node of either tree.
struct branch {
    uint32_t frame, depth;
    bool is_on_path, opens, opens_further;
    uint64_t weight;
    const uint64_t *self, *total;
    uint32_t call;            // from the top down
    struct climber *climbers; // from the bottom up
    size_t climber_count;
};

struct walk {
    const struct branch_request *request;
    const struct forest *forest;
    struct branch_tables *tables;
    size_t width, column;
    double least;
    const char *rest; // of the path; NULL once the subject is reached
    size_t subject_depth, hot_levels;
    uint64_t threshold;
    VECTOR(struct branch) stack;
    uint32_t *places; // by frame: one more than its child's place in the stack, while it is built
    bool *is_shown;   // by frame
    struct climber *spare;
    struct arena arena;
};

static void list_callees(struct walk *walk, const struct branch *parent)
{
    const struct calltree *tree = &walk->forest->tree;
    for (uint32_t call = tree->calls.items[parent->call].first_child; call;
         call = tree->calls.items[call].next_sibling) {
        const uint64_t *self = &tree->weights.self[call * walk->width],
                       *total = &tree->weights.total[call * walk->width];
        if (scales_show(&walk->request->scales, total))
            *VECTOR_ADD(&walk->stack) =
                (struct branch){tree->calls.items[call].key,
                                .opens = memcmp(self, total, walk->width * sizeof *self) != 0,
                                .self = self, .total = total, .call = call};
    }
}

// Moves each climber to its next frame, and gives the callers that they reach.
static void climb(struct walk *walk, const struct branch *parent)
{
    const struct forest *forest = walk->forest;
    const struct call *calls = forest->tree.calls.items;
    for (size_t i = 0; i < parent->climber_count; i++) {
        struct climber *climber = &parent->climbers[i];
        uint32_t call = parent->depth ? calls[climber->call].parent : climber->call;
        while (call && !walk->request->has_loops && forest->frames.items[calls[call].key].is_loop)
            call = calls[call].parent;
        if (!(climber->call = call))
            continue;
        uint32_t frame = calls[call].key;
        if (!walk->places[frame]) {
            const uint64_t *total = arena_alloc(&walk->arena, walk->width * sizeof *total);
            *VECTOR_ADD(&walk->stack) =
                (struct branch){frame, .self = parent->depth ? NULL : total, .total = total};
            walk->places[frame] = (uint32_t)walk->stack.count;
        }
        struct branch *child = &walk->stack.items[walk->places[frame] - 1];
        child->opens |= calls[call].parent != 0;
        child->climber_count++;
        for (size_t metric = 0; metric < walk->width; metric++)
            ((uint64_t *)child->total)[metric] +=
                forest->tree.weights.self[climber->leaf * walk->width + metric];
    }
}

// Each gets a part of its parent's climbers.
static void list_callers(struct walk *walk, const struct branch *parent)
{
    size_t first = walk->stack.count;
    climb(walk, parent);
    struct climber *next = parent->climbers;
    for (struct branch *child = walk->stack.items + first;
         child < walk->stack.items + walk->stack.count; child++) {
        child->climbers = next;
        next += child->climber_count;
        child->climber_count = 0;
    }
    memcpy(walk->spare, parent->climbers, parent->climber_count * sizeof *next);
    for (size_t i = 0; i < parent->climber_count; i++) {
        if (!walk->spare[i].call)
            continue;
        uint32_t frame = walk->forest->tree.calls.items[walk->spare[i].call].key;
        struct branch *child = &walk->stack.items[walk->places[frame] - 1];
        child->climbers[child->climber_count++] = walk->spare[i];
    }
    for (size_t i = first; i < walk->stack.count; i++)
        walk->places[walk->stack.items[i].frame] = 0;
}

static int lightest_first(const void *left, const void *right, void *context)
{
    const struct branch *a = left, *b = right;
    const struct frame *frames = context;
    return a->weight != b->weight ? COMPARE(a->weight, b->weight)
                                  : strcmp(frames[b->frame].id, frames[a->frame].id);
}

// Marks the child through which the path goes on. If there is none, the parent is the subject.
static void follow_path(struct walk *walk, const struct branch *parent, struct branch *children,
                        size_t count)
{
    struct branch *next = NULL;
    for (size_t i = 0; i < count; i++) {
        if (*walk->rest
                ? string_starts_with(walk->rest, walk->forest->frames.items[children[i].frame].id)
                : walk->hot_levels && children[i].weight > (next ? next->weight : 0))
            next = &children[i];
    }
    if (next && *walk->rest) {
        walk->rest += FRAME_ID_LENGTH + (walk->rest[FRAME_ID_LENGTH] == '.');
    } else if (next && (!parent->self || next->weight >= parent->self[walk->column] ||
                        walk->request->is_inverted)) {
        walk->hot_levels--;
    } else {
        walk->rest = NULL;
        walk->subject_depth = parent->depth;
        walk->tables->subject = parent->depth ? table_rows(&walk->tables->calls) : SIZE_MAX;
        walk->threshold =
            walk->least > 0 ? MAX((uint64_t)(walk->least * (double)parent->weight), 1) : 0;
        return;
    }
    next->is_on_path = true;
}

// Puts those of its children on the stack that are to be shown. Gives the number of the others.
static size_t expand(struct walk *walk, const struct branch *parent)
{
    const struct branch_request *request = walk->request;
    size_t first = walk->stack.count;
    (request->is_inverted ? list_callers : list_callees)(walk, parent);
    struct branch *children = walk->stack.items + first;
    size_t count = walk->stack.count - first, kept = 0;
    for (size_t i = 0; i < count; i++) {
        children[i].depth = parent->depth + 1;
        children[i].weight = children[i].total[walk->column];
    }
    if (parent->is_on_path)
        follow_path(walk, parent, children, count);
    bool is_above = parent->is_on_path && walk->rest;
    for (size_t i = 0; i < count; i++)
        if (is_above ? children[i].is_on_path || request->has_siblings
                     : children[i].weight >= walk->threshold)
            children[kept++] = children[i];
    if (kept)
        qsort_r(children, kept, sizeof *children, lightest_first, walk->forest->frames.items);
    walk->stack.count = first;
    for (size_t i = 0; i < kept; i++) {
        if (!children[i].is_on_path && !walk->threshold && kept - i > MOST_CHILDREN)
            continue;
        // Only what lies below the subject is opened beside the path.
        children[i].opens_further =
            !is_above && children[i].depth - walk->subject_depth < request->levels;
        walk->stack.items[walk->stack.count++] = children[i];
    }
    return count - (walk->stack.count - first);
}

static struct branch find_root(struct walk *walk)
{
    const struct weights *weights = &walk->forest->tree.weights;
    struct branch root = {NONE, .is_on_path = true, .weight = weights->total[walk->column]};
    if (!walk->request->is_inverted)
        return root;
    size_t count = walk->forest->tree.calls.count;
    root.climbers = NEW_ARRAY(struct climber, 2 * count);
    walk->spare = root.climbers + count;
    for (uint32_t call = 1; call < count; call++)
        if (scales_show(&walk->request->scales, &weights->self[call * walk->width]))
            root.climbers[root.climber_count++] = (struct climber){call, call};
    return root;
}

static void add_row(struct walk *walk, const struct branch *branch, size_t left_out)
{
    const struct frame *frame = &walk->forest->frames.items[branch->frame];
    struct table *calls = &walk->tables->calls;
    table_add(calls, value_integer(branch->depth - 1));
    table_add(calls, value_text(frame->id));
    table_add(calls, value_number(VALUE_BOOLEAN, branch->opens));
    table_add(calls, value_integer(left_out));
    scales_add_cells(&walk->request->scales, calls, branch->self, branch->total);
    if (!walk->is_shown[branch->frame])
        frame_add_cells(&walk->tables->frames, frame);
    walk->is_shown[branch->frame] = true;
}

// False if `least` lets too many through.
static bool try_walk(const struct branch_request *request, double least,
                     struct branch_tables *tables)
{
    const struct forest *forest = request->scales.forest;
    SCOPED_FREE uint32_t *places = NEW_ARRAY(uint32_t, forest->frames.count);
    SCOPED_FREE bool *is_shown = NEW_ARRAY(bool, forest->frames.count);
    struct walk walk = {request,
                        forest,
                        tables,
                        forest->tree.weights.metric_count,
                        scales_column(&request->scales),
                        least,
                        request->path,
                        .hot_levels = request->goes_on ? MOST_HOT_LEVELS : 0,
                        .places = places,
                        .is_shown = is_shown};
    tables->calls.cells.count = tables->frames.cells.count = 0;
    struct branch root = find_root(&walk);
    tables->left_out = expand(&walk, &root);
    size_t below = 0;
    while (walk.stack.count && (below < MOST_ROWS || least >= 1)) {
        struct branch branch = walk.stack.items[--walk.stack.count];
        below += walk.threshold && branch.depth > walk.subject_depth;
        add_row(&walk, &branch,
                branch.is_on_path || branch.opens_further ? expand(&walk, &branch) : 0);
    }
    bool is_whole = !walk.stack.count;
    free(root.climbers);
    VECTOR_FREE(&walk.stack);
    arena_deinit(&walk.arena);
    return is_whole;
}

struct error *branches_find(const struct branch_request *request, struct branch_tables *tables)
{
    *tables = (struct branch_tables){table_create("calls"), table_create("frames")};
    table_add_column(&tables->calls, "depth", COLUMN_PLAIN);
    table_add_column(&tables->calls, "frame", COLUMN_PLAIN);
    table_add_column(&tables->calls, "opens", COLUMN_PLAIN);
    table_add_column(&tables->calls, "left_out", COLUMN_PLAIN);
    scales_add_columns(&request->scales, &tables->calls);
    frame_add_columns(&tables->frames);
    double least = request->least;
    while (!try_walk(request, least, tables))
        least *= 2;
    TRY(scales_finish(&request->scales, &(struct query){0}, &tables->calls));
    return view_finish(&(struct query){0}, &tables->frames);
}

void branch_tables_drop(struct branch_tables *tables)
{
    table_drop(&tables->calls);
    table_drop(&tables->frames);
}
