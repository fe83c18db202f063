#include "cli/view/bundle.h"

#include <sys/param.h>

#include "cli/view/routes.h"
#include "serve/scales.h"
#include "serve/stored.h"

enum {
    MOST_FUNCTIONS = 100,
    FUNCTION_BYTES = 4 << 20, // for each run
    SPREAD_BYTES = 400 << 10, // for each table
    MOST_SPREADS = 50,        // rows of a table
};

struct bundle {
    struct workspace *workspace;
    struct text *out, *notes;
    struct reply answers;
    size_t run;
};

// Asks with pairs of names and values, up to a NULL. The answer's key is the route, the run and
// those words, each after a line feed. Gives the bytes that it took, or 0 if it was an error.
static size_t ask(struct bundle *bundle, const struct route *route, const char *const *words)
{
    SCOPED(parameters) parameters = {0};
    SCOPED(text) key = {0};
    text_format(&key, "%s\n%zu", route->name, bundle->run);
    parameters_add(&parameters, "run", bundle->run ? "1" : "0");
    for (; *words; words += 2) {
        parameters_add(&parameters, words[0], words[1]);
        if (*words[1])
            text_format(&key, "\n%s\n%s", words[0], words[1]);
    }
    FILE *stream = reply_begin_member(&bundle->answers, key.chars);
    size_t before = bundle->out->length;
    struct error *error = routes_answer(route, bundle->workspace, &parameters, stream);
    if (error) {
        struct reply refusal = {stream};
        reply_add_text(&refusal, "error", error->message);
        reply_end(&refusal);
        error_destroy(error);
    }
    fflush(stream);
    return error ? 0 : bundle->out->length - before;
}

#define ASK(bundle, route, ...) ask(bundle, &(route), (const char *const[]){__VA_ARGS__, NULL})

// The page asks in the same words, with the names in order. `metric` is empty for the usual one.
static void add_spread_table(struct bundle *bundle, const char *view, const char *metric,
                             size_t most_bytes)
{
    ASK(bundle, route_table, "limit", "500", "metric", metric, "view", view);
    size_t bytes = 0, taken = 1;
    for (size_t row = 0; taken && row < MOST_SPREADS && bytes < most_bytes; row++) {
        SCOPED_FREE char *number = string_format("%zu", row);
        bytes += taken = ASK(bundle, route_spread, "metric", metric, "row", number, "view", view);
    }
}

static void add_tables(struct bundle *bundle)
{
    static const char *const lists[] = {"summary", "efficiency", "processes", "ranks",
                                        "threads", "groups",     "messages",  "findings"};
    static const char *const spread[] = {"mpi", "waits", "omp", "locks"};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        ASK(bundle, route_table, "limit", "500", "view", lists[i]);
    ask(bundle, &route_matrix, &(const char *){NULL});
    for (size_t i = 0; i < COUNT_OF(spread); i++)
        add_spread_table(bundle, spread[i], "", SPREAD_BYTES);
    struct hold hold = rack_hold(&bundle->workspace->racks[RACK_WHOLE]);
    const struct profile *profile = hold.load->runs.runs.items[0]; // nothing else can replace it
    hold_drop(&hold);
    for (size_t i = 0; i < profile->metrics.count; i++) {
        const char *metric = i ? profile->metrics.items[i].name : "";
        add_spread_table(bundle, "functions", metric,
                         SPREAD_BYTES / (i ? profile->metrics.count : 1));
        if (!bundle->run && bundle->workspace->viewed.baseline)
            ASK(bundle, route_table, "compare", "1", "largest", "1", "limit", "12", "metric",
                metric, "view", "functions");
    }
}

struct candidate {
    char *name; // as --function takes it
    double weight;
};

struct candidates {
    VECTOR(struct candidate) each;
};

static void candidates_drop(struct candidates *candidates)
{
    VECTOR_EACH(candidate, &candidates->each)
        free(candidate->name);
    VECTOR_FREE(&candidates->each);
}

static int heaviest_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : strcmp(a->name, b->name);
}

// People go to where any metric is spent, and less often to the callers above that.
static struct candidates rank_functions(struct bundle *bundle)
{
    const double worth_of_total = 0.02;
    SCOPED(hold) hold = rack_hold(&bundle->workspace->racks[RACK_WHOLE]);
    struct forest *forest = hold.load->forest;
    SCOPED(weights) sums = forest_sum(forest, GROUP_FUNCTION);
    struct candidates candidates = {0};
    for (size_t i = 0; i < forest->frames.count; i++) {
        double weight = 0;
        for (size_t at = bundle->run * forest->metric_count;
             at < (bundle->run + 1) * forest->metric_count; at++) {
            size_t place = i * sums.metric_count + at;
            bool is_part_of_cpu = at % forest->metric_count == METRIC_KERNEL;
            uint64_t whole = forest->tree.weights.total[at - is_part_of_cpu];
            weight += ((double)sums.self[place] + worth_of_total * (double)sums.total[place]) /
                      (double)MAX(whole, 1);
        }
        const struct frame *frame = &forest->frames.items[i];
        const struct function *function = frame_function(frame);
        const char *module = profile_module_name(frame->profile, function->module);
        if (weight > 0)
            *VECTOR_ADD(&candidates.each) = (struct candidate){
                string_format("%s%s%s%s%s", function->name, module ? "@" : "", module ? module : "",
                              function->qualifier ? "@" : "",
                              function->qualifier ? function->qualifier : ""),
                weight};
    }
    VECTOR_SORT(&candidates.each, heaviest_first);
    return candidates;
}

static void add_functions(struct bundle *bundle)
{
    SCOPED(candidates) candidates = rank_functions(bundle);
    size_t count = 0;
    for (size_t bytes = 0;
         count < MIN(candidates.each.count, MOST_FUNCTIONS) && bytes < FUNCTION_BYTES; count++) {
        const char *name = candidates.each.items[count].name;
        bytes += ASK(bundle, route_table, "function", name, "view", "callers");
        bytes += ASK(bundle, route_listing, "function", name);
    }
    if (count < candidates.each.count)
        stored_add_note(bundle->notes, "Only the %zu hottest functions have a page of their own.",
                        count);
}

static struct error *write_timeline(struct bundle *bundle, FILE *stream)
{
    struct choice choice = {bundle->run};
    SCOPED(hold) trace_hold = {0};
    SCOPED(hold) lanes_hold = {0};
    const struct traced *traced;
    const struct lanes *lanes;
    TRY(workspace_hold_trace(bundle->workspace, &choice, &trace_hold, &traced));
    if (!traced)
        hold_drop(&trace_hold);
    TRY(workspace_hold_lanes(bundle->workspace, &choice, &lanes_hold, &lanes));
    stored_write_lanes(stream, lanes, traced, bundle->notes);
    return NULL;
}

static struct error *write_all(struct bundle *bundle, struct reply *reply)
{
    struct workspace *workspace = bundle->workspace;
    TRY(routes_answer(&route_info, workspace, &(struct parameters){0},
                      reply_begin_member(reply, "info")));
    struct hold hold = rack_hold(&workspace->racks[RACK_WHOLE]);
    bool is_whole =
        stored_write_tree(reply_begin_member(reply, "tree"), hold.load->forest, bundle->notes);
    hold_drop(&hold);
    reply_begin_member(reply, "timelines");
    for (bundle->run = 0; bundle->run < workspace_runs(workspace); bundle->run++) {
        fputc(bundle->run ? ',' : '[', reply->stream);
        TRY(write_timeline(bundle, reply->stream));
    }
    fputc(']', reply->stream);
    bundle->answers = (struct reply){reply_begin_member(reply, "answers")};
    for (bundle->run = 0; bundle->run < workspace_runs(workspace); bundle->run++) {
        static const char *const flat[] = {"functions", "loops", "modules"};
        for (size_t i = 0; !is_whole && i < COUNT_OF(flat); i++)
            ASK(bundle, route_flat, "limit", "2000", "of", flat[i]);
        add_tables(bundle);
        add_functions(bundle);
    }
    reply_end(&bundle->answers);
    if (!is_whole)
        stored_add_note(bundle->notes, "Flat tables have their 2,000 heaviest rows.");
    stored_add_note(
        bundle->notes,
        "Other tables and listings are of the whole run, and derived metrics are only in those.");
    reply_add_array(reply, "notes", bundle->notes);
    reply_end(reply);
    return NULL;
}

struct error *bundle_add(struct text *out, struct workspace *workspace)
{
    SCOPED(text) notes = {0};
    struct reply reply = {reply_open_text(out)};
    struct error *error = write_all(&(struct bundle){workspace, out, &notes}, &reply);
    fclose(reply.stream);
    return error;
}
