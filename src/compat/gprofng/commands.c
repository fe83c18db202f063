#include "compat/gprofng/commands.h"

#include <strings.h>

#include "base/choices.h"

static struct error *show_help(struct study *study, struct operands operands)
{
    (void)operands;
    for (const struct order *order = orders; order->name; order++) {
        SCOPED_FREE char *call = string_format("%s %s", order->name, order->usage);
        study_print(study, "  %-30s %s", call, order->help);
    }
    return NULL;
}

static struct error *show_version(struct study *study, struct operands operands)
{
    (void)operands;
    study_print(study, "sonde " SONDE_VERSION);
    return NULL;
}

static struct error *quit(struct study *study, struct operands operands)
{
    (void)operands;
    study->has_quit = true;
    return NULL;
}

const struct order orders[] = {
    {"functions", TAKES_NOTHING, "", "each function's metrics", show_functions},
    {"fsummary", TAKES_NOTHING, "", "a paragraph on each function", show_function_summaries},
    {"fsingle", TAKES_SUBJECT, "FUNCTION [N]", "that of one function", show_function_summary},
    {"callers-callees", TAKES_NOTHING, "", "each function's callers and callees", show_all_calls},
    {"csingle", TAKES_SUBJECT, "FUNCTION [N]", "those of one function", show_calls},
    {"calltree", TAKES_NOTHING, "", "the tree of calls", show_call_tree},
    {"lines", TAKES_NOTHING, "", "each source line's metrics", show_lines},
    {"lsummary", TAKES_NOTHING, "", "a paragraph on each line", show_line_summaries},
    {"pcs", TAKES_NOTHING, "", "each instruction's metrics", show_instructions},
    {"psummary", TAKES_NOTHING, "", "a paragraph on each instruction", show_instruction_summaries},
    {"source", TAKES_SUBJECT, "FUNCTION|FILE [N]", "a source file with its metrics", show_source},
    {"disasm", TAKES_SUBJECT, "FUNCTION|FILE [N]", "the same with its instructions", show_code},
    {"threads", TAKES_NOTHING, "", "each thread's metrics", show_threads},
    {"processes", TAKES_NOTHING, "", "each process's", show_processes},
    {"cpus", TAKES_NOTHING, "", "each processor's", show_processors},
    {"seconds", TAKES_NOTHING, "", "those of each second of the run", show_seconds},
    {"objects", TAKES_NOTHING, "", "the executables and libraries", show_objects},
    {"overview", TAKES_NOTHING, "", "the experiments and their totals", show_overview},
    {"header", TAKES_ANY_NUMBER, "[N]", "how an experiment was recorded", show_header},

    {"metrics", TAKES_WORD, "LIST", "choose the columns, as in e.%totalcpu:name", set_metrics,
     "default hwc e.%totalcpu i.%totalcpu"},
    {"metric_list", TAKES_NOTHING, "", "the metrics that there are", list_metrics},
    {"sort", TAKES_WORD, "[-]METRIC", "sort by this one", set_sort,
     "default name e.totalcpu i.totalcpu"},
    {"limit", TAKES_WORD, "N", "show N rows, with <Total>; 0 for all", set_limit},
    {"name", TAKES_WORD, "FORM[:soname]", "long, short or mangled names", set_names,
     "long short mangled"},
    {"compare", TAKES_WORD, "MODE", "on, off, delta or ratio", set_comparison,
     "on off delta ratio"},
    {"printmode", TAKES_WORD, "MODE", "text, html, or a delimiter", set_print_mode, "text html"},
    {"viewmode", TAKES_WORD, "MODE", "user, expert or machine", set_view_mode,
     "user expert machine"},
    {"outfile", TAKES_PATH, "FILE", "write there from now on; - for the output", set_output},
    {"appendfile", TAKES_PATH, "FILE", "the same, after what it holds", append_output},
    {"sthresh", TAKES_WORD, "PERCENT", "mark lines that near the hottest", set_source_threshold},
    {"dthresh", TAKES_WORD, "PERCENT", "the same for instructions", set_code_threshold},
    {"pathmap", TAKES_TWO_PATHS, "OLD NEW", "sources under OLD are now under NEW", map_path},
    {"addpath", TAKES_PATH, "DIR[:DIR]", "look there for sources too", add_path},
    {"setpath", TAKES_ANY_WORD, "[DIR[:DIR]]", "look there, and forget the others", set_path},

    {"thread_list", TAKES_NOTHING, "", "how many threads there are", list_threads},
    {"thread_select", TAKES_WORD, "[EXP:]LIST", "only these threads, such as 1,3-4", select_threads,
     "all"},
    {"cpu_list", TAKES_NOTHING, "", "how many processors were used", list_processors},
    {"cpu_select", TAKES_WORD, "[EXP:]LIST", "only these processors", select_processors, "all"},
    {"filters", TAKES_ANY_WORD, "EXPRESSION", "only what meets it; 1 for all", set_filter,
     "THRID CPUID TSTAMP EXPID PID FNAME STACK"},
    {"object_list", TAKES_NOTHING, "", "how each object is shown", list_objects},
    {"object_show", TAKES_WORD, "OBJECT,...", "show their functions", show_object, "all"},
    {"object_hide", TAKES_WORD, "OBJECT,...", "show each as one function", hide_object, "all"},
    {"object_api", TAKES_WORD, "OBJECT,...", "show only their entries", show_object_entries, "all"},
    {"experiment_list", TAKES_NOTHING, "", "the open experiments", list_experiments},
    {"add_exp", TAKES_PATH, "EXPERIMENT", "open one more", add_experiment},
    {"drop_exp", TAKES_PATH, "EXPERIMENT", "close one", drop_experiment},
    {"open_exp", TAKES_PATH, "EXPERIMENT", "open one in the place of all", open_experiment},

    {"script", TAKES_PATH, "FILE", "run its commands", run_script},
    {"version", TAKES_NOTHING, "", "Sonde's version", show_version},
    {"help", TAKES_NOTHING, "", "this list", show_help},
    {"quit", TAKES_NOTHING, "", "stop; so does exit", quit},
    {0}};

static const char *const spellings[][2] = {{"gprof", "callers-callees"},
                                           {"ctree", "calltree"},
                                           {"exp_list", "experiment_list"},
                                           {"exit", "quit"}};

static const struct {
    const char *names, *remedy;
} unsupported[] = {
    {" cprepend cappend crmfirst crmlast cmetric_list gmetric_list ",
     "use csingle or calltree, with a filter on the stack"},
    {" leaks allocs heap heapstat ", "Sonde does not trace the heap; leave it out"},
    {" ioactivity iodetail iocallstack iostat ",
     "use 'sonde record --blocked' to see the time in reads and writes"},
    {" deadlocks dsummary ", "use 'sonde record --blocked --locks' to see where threads wait"},
    {" scc dcc cc ifreq preload_libdirs procstats statistics en_desc ", "leave it out"},
    {" indxobj indxobj_list indxobj_define indx_metric_list describe ",
     "use threads, processes, cpus, seconds or filters"},
    {" sample_list sample_select sample_detail ", "use seconds, and a filter on TSTAMP"},
    {" lwp_list lwp_select ", "use thread_list and thread_select"},
    {" object_select objects_default ", "use object_show and object_hide"},
    {" dmetrics dsort ", "use metrics and sort"}};

static struct error *explain_unknown(const struct order *table, const char *word)
{
    SCOPED_FREE char *spaced = string_format(" %s ", word);
    for (size_t i = 0; i < COUNT_OF(unsupported); i++)
        if (strcasestr(unsupported[i].names, spaced))
            return error_usage("gprofng's command '%s' is not supported; %s", word,
                               unsupported[i].remedy);
    SCOPED(choices) names = {0};
    for (const struct order *order = table; order->name; order++)
        choices_add(&names, order->name);
    return choices_error(&names, "command", word);
}

struct error *orders_find(const struct order *table, const char *word, const struct order **order)
{
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        word = strcasecmp(word, spellings[i][0]) == 0 ? spellings[i][1] : word;
    SCOPED(text) candidates = {0};
    size_t count = 0;
    for (const struct order *each = table; each->name && *word; each++) {
        if (strncasecmp(each->name, word, strlen(word)) != 0)
            continue;
        *order = each;
        if (!each->name[strlen(word)])
            return NULL;
        text_add_listed(&candidates, each->name);
        count++;
    }
    if (count > 1)
        return error_usage("the command '%s' is ambiguous; write one of: %s", word,
                           candidates.chars);
    return count ? NULL : explain_unknown(table, word);
}
