// Ranks that wait for each other, or for the network.
#include <math.h>
#include <sys/param.h>

#include "base/sys.h"
#include "base/text.h"
#include "findings/inquiry.h"
#include "profile/utilisation.h"

static const double BRIEF = 20e-6; // a message that takes less is all latency
static const double SLOWER = 1.15;
enum {
    MANY = 1000,
    TINY = 1024 // bytes
};

// By the function that makes them.
struct exchange {
    struct place place;
    double count, bytes, time;
};

struct exchanges {
    struct map index;
    VECTOR(struct exchange) each;
};

static void exchanges_drop(struct exchanges *exchanges)
{
    map_drop(&exchanges->index);
    VECTOR_FREE(&exchanges->each);
}

static struct exchanges gather_exchanges(const struct inquiry *inquiry)
{
    struct exchanges all = {0};
    SCOPED(table) calls = inquiry_table(inquiry, &view_mpi);
    for (size_t row = 0; row < table_rows(&calls); row++) {
        const char *call = row_text(&calls, row, "call");
        bool sends = strcasestr(call, "send");
        if (!sends && !strcasestr(call, "recv") && !strstr(call, "_Wait"))
            continue;
        struct place place = row_place(inquiry, &calls, row);
        uint32_t index = map_intern_string(&all.index, place.function ? place.function : "",
                                           (uint32_t)all.each.count);
        if (index == all.each.count)
            *VECTOR_ADD(&all.each) = (struct exchange){place};
        struct exchange *exchange = &all.each.items[index];
        exchange->time += row_number(&calls, row, "time");
        exchange->count += sends ? row_number(&calls, row, "count") : 0;
        exchange->bytes += sends ? row_number(&calls, row, "bytes") : 0;
    }
    return all;
}

static bool is_chatter(const struct exchange *exchange)
{
    return exchange->count >= MANY && exchange->bytes / exchange->count < TINY &&
           exchange->time / exchange->count < BRIEF;
}

static bool is_in_chatter(const struct exchanges *exchanges, const char *function)
{
    VECTOR_EACH(exchange, &exchanges->each)
        if (is_chatter(exchange) && exchange->place.function &&
            strcmp(exchange->place.function, function) == 0)
            return true;
    return false;
}

static void find_tiny_messages(struct inquiry *inquiry, const struct exchanges *exchanges)
{
    VECTOR_EACH(exchange, &exchanges->each)
        if (is_chatter(exchange))
            inquiry_add(
                inquiry,
                (struct finding){
                    "tiny_messages", exchange->place, exchange->time / inquiry->ranks,
                    SAY(inquiry, "%.0f messages of %.0f bytes on average took the ranks %.3f s.",
                        exchange->count, exchange->bytes / exchange->count, exchange->time),
                    "Gather them into fewer, larger ones.", "report mpi"});
}

// Where the late rank was, if that is code of the program's; or else the call that waited.
static struct place find_cause(const struct inquiry *inquiry, const char *name, struct place call)
{
    VECTOR_EACH(function, &inquiry->profile->functions)
        if (strcmp(function->name, name) == 0 &&
            profile_module_has_file(inquiry->profile, function->module))
            return (struct place){function->name, function->source};
    return call;
}

static void find_waits(struct inquiry *inquiry, const struct exchanges *exchanges)
{
    SCOPED(table) waits = inquiry_table(inquiry, &view_waits);
    for (size_t row = 0; row < table_rows(&waits); row++) {
        const char *pattern = row_text(&waits, row, "pattern");
        double wait = row_number(&waits, row, "wait");
        if (wait < inquiry->least_gain ||
            is_in_chatter(exchanges, row_text(&waits, row, "function")))
            continue;
        struct place call = row_place(inquiry, &waits, row);
        const char *origin = row_text(&waits, row, "origin_function");
        struct place cause =
            find_cause(inquiry, *origin ? origin : row_text(&waits, row, "cause_function"), call);
        struct finding finding = {"imbalance", cause, wait / inquiry->ranks,
                                  .advice = "Share the work evenly among the ranks.",
                                  .command = "report waits"};
        if (strcmp(pattern, "late_sender") == 0 || strcmp(pattern, "late_receiver") == 0) {
            bool is_sender = strcmp(pattern, "late_sender") == 0;
            finding.kind = is_sender ? "late_sender" : "late_receiver";
            finding.gain = wait / MAX(inquiry->ranks - 1, 1);
            finding.advice =
                is_sender ? "Send earlier, or give the receiver other work until the message comes."
                          : "Post the receive earlier, or send without blocking.";
        }
        finding.evidence =
            SAY(inquiry, "Ranks waited %s%.3f s in %s of %s, mostly for rank %.0f%s.",
                table_cell(&waits, row, table_column(&waits, "estimated"))->integer ? "about " : "",
                wait, row_text(&waits, row, "call"), call.function ? call.function : "unknown code",
                row_number(&waits, row, *origin ? "origin_rank" : "cause_rank"),
                cause.function == call.function ? "" : " while it ran this");
        inquiry_add(inquiry, finding);
    }
}

struct host_work {
    const char *name;
    double least, most, sum, ranks;
};

// A host is slow if each of its ranks was outside MPI for longer than any rank elsewhere. That is
// wall time: a rank that waits for a processor or a disk holds the others up too.
static void find_slow_host(struct inquiry *inquiry)
{
    SCOPED(table) ranks = inquiry_table(inquiry, &view_ranks);
    SCOPED(utilisation) uses = utilisation_find(inquiry->profile);
    SCOPED(map) index = {0};
    SCOPED_FREE struct host_work *hosts = NEW_ARRAY(struct host_work, table_rows(&ranks) + 1);
    uint32_t count = 0;
    for (size_t row = 0; row < table_rows(&ranks); row++) {
        const char *name = row_text(&ranks, row, "host");
        uint32_t rank = (uint32_t)row_number(&ranks, row, "rank");
        double work = utilisation_of_rank(&uses, rank)->times.mean_useful / NS_PER_SECOND;
        if (!work) // it never started MPI, or its data are missing
            continue;
        struct host_work *host = &hosts[map_intern_string(&index, name, count)];
        if (host == hosts + count)
            hosts[count++] = (struct host_work){name, INFINITY};
        *host = (struct host_work){name, MIN(host->least, work), MAX(host->most, work),
                                   host->sum + work, host->ranks + 1};
    }
    const struct host_work *slowest = hosts;
    for (const struct host_work *host = hosts; host < hosts + count; host++)
        slowest = host->least > slowest->least ? host : slowest;
    double others = 0;
    for (const struct host_work *host = hosts; host < hosts + count; host++)
        others = host == slowest ? others : MAX(others, host->most);
    if (count > 1 && slowest->least > SLOWER * others)
        inquiry_add(inquiry,
                    (struct finding){"slow_host",
                                     {0},
                                     slowest->most - others,
                                     SAY(inquiry,
                                         "The ranks on %s worked for %.3f s on average, and no "
                                         "other for more than %.3f s.",
                                         slowest->name, slowest->sum / slowest->ranks, others),
                                     "Unless they have more to do, check that host's load, clock "
                                     "and memory, or leave it out.",
                                     "report ranks"});
}

void rules_of_ranks(struct inquiry *inquiry)
{
    if (!inquiry->profile->mpi.worlds.count)
        return;
    SCOPED(exchanges) exchanges = gather_exchanges(inquiry);
    find_tiny_messages(inquiry, &exchanges);
    find_waits(inquiry, &exchanges);
    find_slow_host(inquiry);
}
