#include "output/flame.h"

#include <sys/param.h>

#include "output/escape.h"
#include "output/render.h"
#include "output/shorten.h"
#include "views/view.h"

enum {
    WIDTH = 1200,
    MARGIN = 10,
    HEADING = 56,
    ROW = 18,
    MOST_LEVELS = 1000,
    PADDING = 4, // on either side of a name
};

#define LEAST_WIDTH 0.25
#define CHARACTER_WIDTH 6.7 // of common monospaced fonts at 11 pixels

// Paul Tol's light scheme, which colour-blind people can tell apart. Modules take these from the
// heaviest on, and then the last.
static const char *const colours[] = {"#77aadd", "#ee8866", "#eedd88", "#44bb99",
                                      "#ffaabb", "#99ddff", "#bbcc33", "#dddddd"};

struct box {
    uint32_t call, level;
    uint64_t start, weight;
    const char *name;
};

struct flame {
    const struct profile *profile;
    uint32_t metric;
    uint64_t whole;
    VECTOR(struct box) boxes; // the root, and then level by level
    bool is_cut;
};

static double width_of(const struct flame *flame, uint64_t weight)
{
    return (WIDTH - 2 * MARGIN) * (double)weight / (double)flame->whole;
}

static int by_weight(const void *left, const void *right)
{
    const struct box *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : strcmp(a->name, b->name);
}

static void add_children(struct flame *flame, const struct calltree *tree, struct box parent)
{
    size_t first = flame->boxes.count;
    for (uint32_t call = tree->calls.items[parent.call].first_child; call;
         call = tree->calls.items[call].next_sibling) {
        uint64_t weight = tree->weights.total[call * tree->weights.metric_count + flame->metric];
        if (!weight || width_of(flame, weight) < LEAST_WIDTH)
            continue;
        flame->is_cut |= parent.level == MOST_LEVELS;
        if (parent.level < MOST_LEVELS)
            *VECTOR_ADD(&flame->boxes) =
                (struct box){call, parent.level + 1, 0, weight,
                             flame->profile->functions.items[tree->calls.items[call].key].name};
    }
    vector_sort(flame->boxes.items + first, flame->boxes.count - first, sizeof parent, by_weight);
    for (size_t i = first; i < flame->boxes.count; parent.start += flame->boxes.items[i++].weight)
        flame->boxes.items[i].start = parent.start;
}

static uint32_t module_of(const struct profile *profile, const struct calltree *tree, uint32_t call)
{
    return call ? profile->functions.items[tree->calls.items[call].key].module : NONE;
}

// Fills `modules` with those that have a colour of their own, by their self weight.
static void rank_modules(const struct flame *flame, const struct calltree *tree, uint32_t *modules)
{
    size_t count = flame->profile->modules.count;
    SCOPED_FREE uint64_t *weights = NEW_ARRAY(uint64_t, count);
    for (uint32_t call = 1; call < tree->calls.count; call++) {
        uint32_t module = module_of(flame->profile, tree, call);
        if (module != NONE)
            weights[module] +=
                tree->weights.self[call * tree->weights.metric_count + flame->metric];
    }
    for (size_t place = 0; place + 1 < COUNT_OF(colours); place++) {
        uint32_t best = NONE;
        for (uint32_t i = 0; i < count; i++)
            best = weights[i] > (best == NONE ? 0 : weights[best]) ? i : best;
        modules[place] = best;
        if (best != NONE)
            weights[best] = 0;
    }
}

static void add_amount(struct text *out, const struct flame *flame, uint64_t weight)
{
    struct value value = view_metric_value(&flame->profile->metrics.items[flame->metric], weight);
    render_for_people(out, &value);
}

static void add_fitted(struct text *out, const char *name, double width,
                       void (*shorten)(struct text *, size_t))
{
    SCOPED(text) label = {0};
    escape_printable(&label, name);
    shorten(&label, (size_t)(width / CHARACTER_WIDTH));
    escape_markup(out, text_string(&label));
}

static void add_heading(struct text *out, const struct flame *flame, const uint32_t *modules)
{
    const struct profile *profile = flame->profile;
    SCOPED(text) title = {0};
    add_amount(&title, flame, flame->whole);
    text_format(&title, " of %s%s", profile->metrics.items[flame->metric].name,
                flame->is_cut ? ", the outermost levels" : "");
    if (profile->filter.kinds) {
        text_add(&title, " with ");
        filter_describe(&title, &profile->filter);
    }
    if (profile->facts.command)
        text_format(&title, ": %s", profile->facts.command);
    text_format(out, "<text x=\"%d\" y=\"20\" font-weight=\"bold\">", MARGIN);
    add_fitted(out, title.chars, WIDTH - 2 * MARGIN, shorten_code);
    text_add(out, "</text>\n");
    int room = (WIDTH - 2 * MARGIN) / (int)(COUNT_OF(colours) - 1);
    for (int i = 0; i + 1 < (int)COUNT_OF(colours) && modules[i] != NONE; i++) {
        text_format(out,
                    "<circle cx=\"%d\" cy=\"38\" r=\"5\" fill=\"%s\"/><text x=\"%d\" y=\"42\">",
                    MARGIN + i * room + 5, colours[i], MARGIN + i * room + 15);
        add_fitted(out, profile_module_name(profile, modules[i]), room - 20, shorten_code);
        text_add(out, "</text>\n");
    }
}

static void add_box(struct text *out, const struct flame *flame, const struct box *box, int top,
                    const char *colour)
{
    double left = MARGIN + width_of(flame, box->start), width = width_of(flame, box->weight);
    text_add(out, "<g><title>");
    escape_markup(out, box->name);
    text_add(out, " (");
    add_amount(out, flame, box->weight);
    text_format(out,
                ", %.2f%%)</title><rect x=\"%.2f\" y=\"%d\" width=\"%.2f\" height=\"%d\" rx=\"2\" "
                "fill=\"%s\"/>",
                100 * (double)box->weight / (double)flame->whole, left, top,
                width - MIN(width / 4, 0.5), ROW - 1, colour);
    if (width - 2 * PADDING > 5 * CHARACTER_WIDTH) {
        text_format(out, "<text x=\"%.2f\" y=\"%d\">", left + PADDING, top + ROW - 6);
        add_fitted(out, box->name, width - 2 * PADDING, shorten_function);
        text_add(out, "</text>");
    }
    text_add(out, "</g>\n");
}

void flame_write(FILE *stream, const struct profile *profile, uint32_t metric)
{
    SCOPED(calltree) tree = calltree_by_function(profile);
    struct flame flame = {profile, metric, tree.weights.total[metric]};
    *VECTOR_ADD(&flame.boxes) = (struct box){.weight = flame.whole, .name = "all"};
    for (size_t i = 0; i < flame.boxes.count; i++)
        add_children(&flame, &tree, flame.boxes.items[i]);
    uint32_t modules[COUNT_OF(colours) - 1];
    rank_modules(&flame, &tree, modules);
    int height = HEADING + ROW * (int)(flame.boxes.items[flame.boxes.count - 1].level + 1) + MARGIN;
    SCOPED(text) out = {0};
    text_format(&out,
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
                "viewBox=\"0 0 %d %d\" font-family=\"monospace\" font-size=\"11\" fill=\"#16191d\" "
                "style=\"background:#fff\">\n",
                WIDTH, height, WIDTH, height);
    add_heading(&out, &flame, modules);
    for (size_t i = 0; flame.whole && i < flame.boxes.count; i++) {
        const struct box *box = &flame.boxes.items[i];
        uint32_t module = module_of(profile, &tree, box->call);
        size_t place = 0;
        while (place < COUNT_OF(modules) && (module == NONE || modules[place] != module))
            place++;
        add_box(&out, &flame, box, height - MARGIN - ROW * (int)(box->level + 1), colours[place]);
    }
    text_add(&out, "</svg>\n");
    fputs(out.chars, stream);
    VECTOR_FREE(&flame.boxes);
}
