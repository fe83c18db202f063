#include "views/scaling.h"

#include <inttypes.h>
#include <math.h>

#include "base/sys.h"
#include "profile/occupation.h"

#define IDLE "<idle>"

struct size {
    double workers, time;
};

static struct size size_of(const struct profile *profile)
{
    return (struct size){(double)occupation_count_workers(profile), occupation_time(profile)};
}

// Of the work that it does in a second, against the first run.
static double speedup_of(struct size run, struct size first, bool is_weak)
{
    return first.time / run.time * (is_weak ? run.workers / first.workers : 1);
}

static double efficiency_of(struct size run, struct size first, bool is_weak)
{
    return speedup_of(run, first, is_weak) * first.workers / run.workers;
}

static struct value number_of(enum value_type type, double number)
{
    return isfinite(number) ? (struct value){type, .share = number + 0.0} : value_text(NULL);
}

static const char *program_of(const struct profile *profile)
{
    const struct thread *busiest = profile->threads.items;
    VECTOR_EACH(thread, &profile->threads)
        busiest = thread->samples > busiest->samples ? thread : busiest;
    return busiest ? profile->processes.items[busiest->process].name : "";
}

static void describe_runs(const struct comparison *runs, bool is_weak, struct table *table)
{
    SCOPED(text) title = {0};
    struct size first = {0}, last = {0};
    VECTOR_EACH(run, &runs->runs) {
        struct size size = size_of(*run);
        first = first.workers ? first : size;
        if (size.workers <= last.workers)
            table_warn(table, "the runs do not grow in their ranks and busy threads; name them "
                              "from the smallest to the largest");
        last = size;
        text_format(&title, "%s%s: %.0f worker%s, %.3f s, speed-up %.2f, efficiency %.0f%%",
                    title.length ? "; " : "", (*run)->experiments.items[0], size.workers,
                    string_plural((size_t)size.workers), size.time / NS_PER_SECOND,
                    speedup_of(size, first, is_weak), 100 * efficiency_of(size, first, is_weak));
        VECTOR_EACH(warning, &(*run)->warnings)
            table_warn(table, *warning);
        if ((*run)->mpi.has_chosen_ranks)
            table_warn(table, "--only-ranks left ranks out, which are taken to be like the others; "
                              "record all to find work that only some do");
        if ((*run)->filter.kinds &
            (1U << FILTER_FOCUS | 1U << FILTER_IGNORE | 1U << FILTER_CPU | 1U << FILTER_THREAD))
            table_warn(table, "the work that the filter leaves out counts as " IDLE
                              "; narrow the runs with --time or --mark instead");
        if (strcmp(program_of(*run), program_of(runs->runs.items[0])) != 0)
            table_warn(
                table,
                "the runs are of programs with different names; check that they did the same work");
    }
    table->title = arena_string(&table->arena, title.chars);
}

// In shares of the largest run's cost.
struct loss {
    struct member function;
    double self, total, cost, order;
    bool is_everywhere;
};

static void add_row(struct table *table, const struct counterparts *all, const struct loss *loss)
{
    const struct function *function =
        loss->function.index == NONE ? NULL : counterparts_function(all, loss->function);
    table_add(table, number_of(VALUE_SHARE, loss->self));
    table_add(table, number_of(VALUE_SHARE, loss->total));
    table_add(table, number_of(VALUE_SHARE, loss->cost));
    table_add(table, value_text(function ? function->name : IDLE));
    table_add(table,
              value_text(function ? profile_module_name(all->runs[loss->function.run].profile,
                                                        function->module)
                                  : NULL));
    table_add(table, value_text(function ? function->qualifier : NULL));
    table_add(table, value_real(loss->order));
}

// Much loss in little code: that puts a serial section before a routine that it shares with the
// parallel part. What the whole run passes through, such as main, counts with its own code alone.
static double weigh(const struct loss *loss)
{
    double lost = loss->is_everywhere ? loss->self : loss->total;
    return lost > 0 ? lost * lost / loss->cost : lost;
}

// A function follows a callee that accounts for nearly all of its weight.
static void set_orders(struct loss *losses, const struct counterparts *all, uint32_t run)
{
    for (size_t i = 0; i < all->functions.entries.count; i++)
        losses[i].order = weigh(&losses[i]);
    SCOPED(calltree) tree = calltree_by_function(all->runs[run].profile);
    const uint32_t *shared = all->runs[run].functions;
    for (size_t i = tree.calls.count; --i;) {
        uint32_t parent = tree.calls.items[i].parent;
        if (!parent)
            continue;
        struct loss *callee = &losses[shared[tree.calls.items[i].key]];
        struct loss *caller = &losses[shared[tree.calls.items[parent].key]];
        if (caller != callee && callee->order > 0 && callee->order >= 0.9 * weigh(caller))
            caller->order = fmin(caller->order, nextafter(callee->order, 0));
    }
}

static void add_columns(struct table *table)
{
    table_add_column(table, "loss.self", COLUMN_COUNT);
    table_add_column(table, "loss.total", COLUMN_COUNT);
    table_add_column(table, "cost.total", COLUMN_COUNT);
    view_add_function_columns(table);
    view_add_qualifier_column(table);
    table_add_column(table, "order", COLUMN_COUNT)->internal = true;
}

static void add_costs(struct loss *losses, const struct counterparts *all, uint32_t run,
                      const struct occupation *occupation, double factor)
{
    double most = 0;
    for (size_t i = 0; i < all->runs[run].profile->functions.count; i++)
        most = fmax(most, occupation->total[i]);
    for (uint32_t i = 0; i < all->runs[run].profile->functions.count; i++) {
        struct loss *loss = &losses[all->runs[run].functions[i]];
        loss->function = (struct member){run, i};
        loss->self += factor * occupation->self[i];
        loss->total += factor * occupation->total[i];
        loss->cost += fmax(factor, 0) * occupation->total[i];
        loss->is_everywhere =
            factor > 0 &&
            occupation->total[i] >
                fmax(0.95 * most, 0.75 * (occupation->cost - occupation->unexplained));
    }
}

struct error *scaling_build(struct comparison *runs, bool is_weak, struct table *table)
{
    *table = table_create(view_scaling.name);
    uint32_t last = (uint32_t)runs->runs.count - 1;
    SCOPED(occupation) small = occupation_find(runs->runs.items[0]);
    SCOPED(occupation) large = occupation_find(runs->runs.items[last]);
    if (!small.cost || !large.cost)
        return error_failure("a run has no time that could be compared; widen the filter");
    const struct counterparts *all = &runs->counterparts;
    SCOPED_FREE struct loss *losses = NEW_ARRAY(struct loss, all->functions.entries.count);
    double growth = is_weak ? (double)large.workers / (double)small.workers : 1;
    add_costs(losses, all, 0, &small, -growth / large.cost);
    add_costs(losses, all, last, &large, 1 / large.cost);
    set_orders(losses, all, last);
    add_columns(table);
    for (size_t i = 0; i < all->functions.entries.count; i++)
        if (losses[i].cost || losses[i].total)
            add_row(table, all, &losses[i]);
    double idle = (large.unexplained - growth * small.unexplained) / large.cost;
    struct loss rest = {{0, NONE}, idle, idle, fmax(large.unexplained / large.cost, idle)};
    rest.order = weigh(&rest);
    if (idle)
        add_row(table, all, &rest);
    describe_runs(runs, is_weak, table);
    table->legend = "The loss is what the largest run spent beyond the smallest, with the time of "
                    "idle workers, as a share of all that it spent.";
    table_sort(table, table_column(table, "order"));
    return NULL;
}

enum {
    SIZE_FACTS = 4
};

static struct value size_fact(int fact, struct size run, struct size first, bool is_weak)
{
    return (struct value[SIZE_FACTS]){
        value_integer((uint64_t)run.workers), value_number(VALUE_TIME, (uint64_t)run.time),
        number_of(VALUE_FIGURE, speedup_of(run, first, is_weak)),
        number_of(VALUE_SHARE, efficiency_of(run, first, is_weak))}[fact];
}

static struct value find_fact(const struct table *facts, const char *name)
{
    for (size_t row = 0; row < table_rows(facts); row++)
        if (strcmp(table_cell(facts, row, 0)->text, name) == 0)
            return *table_cell(facts, row, 1);
    return value_text(NULL);
}

struct error *scaling_add_efficiencies(const struct comparison *runs, const struct query *query,
                                       bool is_weak, struct table *table)
{
    static const char *const names[SIZE_FACTS] = {"workers", "time", "speedup", "efficiency"};
    size_t count = runs->runs.count, facts = table_rows(table), old_width = table->columns.count;
    size_t width = old_width + count, rows = SIZE_FACTS + facts;
    SCOPED_FREE struct value *cells = NEW_ARRAY(struct value, rows * width);
    for (size_t row = 0; row < facts; row++)
        memcpy(&cells[row * width], table_cell(table, row, 0), old_width * sizeof *cells);
    struct size first = size_of(runs->runs.items[0]);
    for (size_t run = 0; run < count; run++) {
        const struct profile *profile = runs->runs.items[run];
        SCOPED(table) own = {0};
        TRY(view_build(&view_efficiency, profile, query, NULL, &own));
        for (size_t row = 0; row < facts; row++)
            cells[row * width + old_width + run] = find_fact(&own, cells[row * width].text);
        struct size size = size_of(profile);
        for (int fact = 0; fact < SIZE_FACTS; fact++) {
            cells[(facts + fact) * width] = value_text(names[fact]);
            cells[(facts + fact) * width + old_width + run] = size_fact(fact, size, first, is_weak);
        }
        const char *name = profile->experiments.items[0];
        if (table_column(table, name) != NO_COLUMN)
            name = arena_format(&table->arena, "%s#%zu", name, run + 1);
        table_add_column(table, name, COLUMN_RIGID);
    }
    for (size_t i = 1; i < old_width; i++)
        table->columns.items[i].optional = true;
    table->cells.count = 0;
    for (size_t i = 0; i < rows * width; i++)
        table_add(table, cells[i]);
    return NULL;
}

static struct error *refuse(const struct view_context *context)
{
    (void)context;
    return error_usage("'scaling' compares runs of different sizes; name two or more, from the "
                       "smallest to the largest");
}

const struct view view_scaling = {
    "scaling", "why a larger run is not faster in proportion; takes several experiments",
    NAMING_FUNCTIONS, refuse, .splits_itself = true};
