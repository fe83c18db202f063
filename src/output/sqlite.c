#include "output/sqlite.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <sqlite3.h>

#include "base/sys.h"
#include "base/text.h"
#include "output/escape.h"
#include "profile/calltree.h"
#include "profile/constructs.h"
#include "profile/thread_costs.h"
#include "views/view.h"

#define LIBRARY "libsqlite3.so.0"
// clang-format off
#define FUNCTIONS(X) \
    X(open) X(close) X(exec) X(errmsg) X(prepare_v2) X(step) X(reset) X(finalize) \
    X(clear_bindings) X(bind_int64) X(bind_double) X(bind_text)
// clang-format on

static struct {
#define X(name) __typeof__(sqlite3_##name) *name; // NOLINT(bugprone-macro-parentheses)
    FUNCTIONS(X)
#undef X
} sqlite;

static const char schema[] =
    "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA user_version = 1; BEGIN;"
    "CREATE TABLE runs (id INTEGER PRIMARY KEY, experiment TEXT, command TEXT, wall REAL);"
    "CREATE TABLE metrics (id INTEGER PRIMARY KEY, name TEXT, unit TEXT);"
    "CREATE TABLE threads (id INTEGER PRIMARY KEY, run INTEGER REFERENCES runs, rank INTEGER, host "
    "TEXT, process INTEGER, thread INTEGER, pid INTEGER, tid INTEGER, name TEXT, samples INTEGER);"
    "CREATE TABLE functions (id INTEGER PRIMARY KEY, name TEXT, module TEXT, qualifier TEXT);"
    "CREATE TABLE frames (id INTEGER PRIMARY KEY, parent INTEGER REFERENCES frames, depth INTEGER, "
    "kind TEXT, function INTEGER REFERENCES functions, file TEXT, line INTEGER);"
    "CREATE TABLE costs (thread INTEGER REFERENCES threads, frame INTEGER REFERENCES frames, "
    "metric INTEGER REFERENCES metrics, value REAL);"
    "CREATE TABLE calls (thread INTEGER REFERENCES threads, construct TEXT, call TEXT, function "
    "TEXT, file TEXT, line INTEGER, count INTEGER, time REAL, exec REAL, bytes INTEGER);"
    "CREATE TABLE messages (thread INTEGER REFERENCES threads, to_rank INTEGER, count INTEGER, "
    "bytes INTEGER);"
    "CREATE TABLE marks (thread INTEGER REFERENCES threads, time REAL, name TEXT);"
    "CREATE VIEW profile AS SELECT t.run, t.rank, t.host, t.process, t.thread, c.frame, f.name AS "
    "function, f.module, n.file, n.line, m.name AS metric, c.value FROM costs c JOIN threads t ON "
    "t.id = c.thread JOIN frames n ON n.id = c.frame JOIN functions f ON f.id = n.function JOIN "
    "metrics m ON m.id = c.metric;";

struct writing {
    const struct profile *profile;
    sqlite3 *database;
    sqlite3_stmt *insert;
    int column;
    char *failure; // the first
};

struct error *sqlite_load(void)
{
    void *library = dlopen(LIBRARY, RTLD_LAZY);
    bool has_all = library != NULL;
#define X(name) has_all = has_all && (sqlite.name = dlsym(library, "sqlite3_" #name));
    FUNCTIONS(X)
#undef X
    return has_all
               ? NULL
               : error_failure("the format sqlite needs the library " LIBRARY
                               "; install it (Debian: libsqlite3-0), or use 'report --format csv'");
}

static void check(struct writing *writing, int result)
{
    if (result != SQLITE_OK && result != SQLITE_DONE && !writing->failure)
        writing->failure = string_copy(sqlite.errmsg(writing->database));
}

static void begin_table(struct writing *writing, const char *name, int columns)
{
    SCOPED(text) statement = {0};
    text_format(&statement, "INSERT INTO %s VALUES (?", name);
    while (--columns)
        text_add(&statement, ", ?");
    text_add(&statement, ")");
    sqlite.finalize(writing->insert);
    check(writing,
          sqlite.prepare_v2(writing->database, statement.chars, -1, &writing->insert, NULL));
}

// A column that gets nothing is null.

static void put_integer(struct writing *writing, uint64_t number, bool is_known)
{
    writing->column++;
    if (is_known)
        sqlite.bind_int64(writing->insert, writing->column, (int64_t)number);
}

static void put_index(struct writing *writing, uint64_t index)
{
    put_integer(writing, index, index != NONE);
}

static void put_seconds(struct writing *writing, uint64_t time)
{
    sqlite.bind_double(writing->insert, ++writing->column, (double)time / NS_PER_SECOND);
}

static void put_text(struct writing *writing, const char *text)
{
    writing->column++;
    if (!text)
        return;
    SCOPED(text) valid = {0};
    escape_printable(&valid, text);
    sqlite.bind_text(writing->insert, writing->column, text_string(&valid), -1, SQLITE_TRANSIENT);
}

static void put_source(struct writing *writing, struct source_line source)
{
    put_text(writing, source.file);
    put_integer(writing, source.line, source.line != 0);
}

static void end_row(struct writing *writing)
{
    if (!writing->failure) {
        check(writing, sqlite.step(writing->insert));
        sqlite.reset(writing->insert);
        sqlite.clear_bindings(writing->insert);
    }
    writing->column = 0;
}

static void write_runs(struct writing *writing)
{
    const struct profile *profile = writing->profile;
    begin_table(writing, "runs", 4);
    for (size_t i = 0; i < profile->runs.count; i++) {
        put_index(writing, i);
        put_text(writing, profile->experiments.items[i]);
        put_text(writing, profile->runs.items[i].command);
        put_seconds(writing, profile->runs.items[i].wall);
        end_row(writing);
    }
    begin_table(writing, "metrics", 3);
    for (size_t i = 0; i < profile->metrics.count; i++) {
        put_index(writing, i);
        put_text(writing, profile->metrics.items[i].name);
        put_text(writing, profile->metrics.items[i].is_time ? "seconds" : "events");
        end_row(writing);
    }
}

static void write_threads(struct writing *writing)
{
    const struct profile *profile = writing->profile;
    begin_table(writing, "threads", 10);
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        const struct process *process = &profile->processes.items[thread->process];
        if (!thread_is_listed(thread, &profile->filter))
            continue;
        put_index(writing, i);
        put_index(writing, VECTOR_RANK(&profile->runs, first_process, thread->process) - 1);
        put_index(writing, thread->rank);
        put_text(writing, process->host);
        put_index(writing, thread->process);
        put_index(writing, thread->number);
        put_integer(writing, process->pid, process->pid != 0);
        put_integer(writing, thread->tid, thread->tid != 0);
        put_text(writing, thread->name);
        put_integer(writing, thread->samples, true);
        end_row(writing);
    }
}

static void write_code(struct writing *writing, const struct calltree *tree)
{
    const struct profile *profile = writing->profile;
    begin_table(writing, "functions", 4);
    for (size_t i = 0; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.items[i];
        put_index(writing, i);
        put_text(writing, function->name);
        put_text(writing, profile_module_name(profile, function->module));
        put_text(writing, function->qualifier);
        end_row(writing);
    }
    begin_table(writing, "frames", 7);
    size_t depth = 0;
    for (uint32_t index = 0; (index = calltree_next(tree, index, &depth));) {
        const struct call *call = &tree->calls.items[index];
        const struct site *site = &profile->sites.items[call->key];
        put_index(writing, index);
        put_integer(writing, call->parent, call->parent != 0);
        put_index(writing, depth);
        put_text(writing, view_kind_of(profile, site));
        put_index(writing, site->function);
        put_source(writing, site->source);
        end_row(writing);
    }
}

static int by_place(const void *a, const void *b)
{
    return COMPARE(((const struct detail *)a)->column, ((const struct detail *)b)->column);
}

static void write_costs(struct writing *writing, const struct calltree *tree)
{
    const struct profile *profile = writing->profile;
    uint32_t width = (uint32_t)profile->metrics.count;
    SCOPED(thread_costs) costs = thread_costs_open(profile);
    SCOPED(detail_list) list = {0};
    begin_table(writing, "costs", 4);
    for (uint32_t thread = 0; thread < profile->threads.count && !writing->failure; thread++) {
        thread_costs_read(&costs, thread, &list);
        VECTOR_EACH(each, &list.each) {
            const struct cost *like = &profile->costs.items[each->column];
            each->column = tree->call_of[like->node] * width + like->metric;
        }
        VECTOR_SORT(&list.each, by_place);
        VECTOR_EACH(each, &list.each) {
            if (each + 1 < list.each.items + list.each.count && each[1].column == each->column) {
                each[1].value += each->value;
                continue;
            }
            if (!each->value)
                continue;
            put_index(writing, thread);
            put_index(writing, each->column / width);
            put_index(writing, each->column % width);
            if (profile->metrics.items[each->column % width].is_time)
                put_seconds(writing, each->value);
            else
                put_integer(writing, each->value, true);
            end_row(writing);
        }
    }
}

static void write_calls(struct writing *writing)
{
    const struct profile *profile = writing->profile;
    begin_table(writing, "calls", 10);
    VECTOR_EACH(encounter, &profile->sync.encounters) {
        const struct construct_site *site = &profile->sync.sites.items[encounter->construct];
        bool is_mpi = site->construct == CONSTRUCT_MPI;
        if (site->construct < CONSTRUCT_FIRST_CALL || (is_mpi && !*site->call))
            continue;
        put_index(writing, encounter->thread);
        put_text(writing, construct_names[site->construct]);
        put_text(writing, *site->call ? site->call : NULL);
        put_text(writing, site->label);
        put_source(writing, site->source);
        put_integer(writing, encounter->sums[TALLY_COUNT], true);
        put_seconds(writing, encounter->sums[TALLY_WAIT]);
        if (is_mpi)
            writing->column++;
        else
            put_seconds(writing, encounter->sums[TALLY_EXEC]);
        put_integer(writing, encounter->sums[MPI_TALLY_BYTES], is_mpi);
        end_row(writing);
    }
    begin_table(writing, "messages", 4);
    VECTOR_EACH(traffic, &profile->mpi.traffic) {
        put_index(writing, traffic->thread);
        put_index(writing, traffic->to);
        put_integer(writing, traffic->count, true);
        put_integer(writing, traffic->bytes, true);
        end_row(writing);
    }
    begin_table(writing, "marks", 3);
    VECTOR_EACH(mark, &profile->marks) {
        put_index(writing, mark->thread);
        put_seconds(writing, mark->time);
        put_text(writing, mark->name);
        end_row(writing);
    }
}

struct error *sqlite_write(const char *path, const struct profile *profile)
{
    struct writing writing = {profile};
    // Else ":memory:" and "file:" would mean something.
    SCOPED_FREE char *plain = string_format(*path == '/' ? "%s" : "./%s", path);
    SCOPED_FREE uint32_t *keys = calltree_line_keys(profile);
    SCOPED(calltree) tree = calltree_by_key(profile, keys);
    check(&writing, sqlite.open(plain, &writing.database));
    check(&writing, sqlite.exec(writing.database, schema, NULL, NULL, NULL));
    write_runs(&writing);
    write_threads(&writing);
    write_code(&writing, &tree);
    write_costs(&writing, &tree);
    write_calls(&writing);
    sqlite.finalize(writing.insert);
    check(&writing, sqlite.exec(writing.database, "COMMIT", NULL, NULL, NULL));
    sqlite.close(writing.database);
    SCOPED_FREE char *failure = writing.failure;
    return failure ? error_failure("cannot write %s: %s; choose a place with room", path, failure)
                   : NULL;
}
