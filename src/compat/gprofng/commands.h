// The commands of gprofng's "display text".
#pragma once

#include "compat/gprofng/study.h"

enum operand_kind {
    TAKES_NOTHING,
    TAKES_WORD,
    TAKES_PATH,
    TAKES_TWO_PATHS,
    TAKES_SUBJECT,    // a function or a file, and perhaps a number
    TAKES_ANY_NUMBER, // or none
    TAKES_ANY_WORD,   // or none, which only a script can give
};

// Those that were not given are NULL.
struct operands {
    const char *first, *second;
};

typedef struct error *order_action(struct study *study, struct operands operands);

struct order {
    const char *name;
    enum operand_kind takes;
    const char *usage, *help;
    order_action *run;
    const char *choices; // for completion, separated by spaces; may be NULL
};

// Ends with a NULL name.
extern const struct order orders[];

// By its name, another spelling, or a unique start of one.
struct error *orders_find(const struct order *table, const char *word, const struct order **order);

// In tables.c.
order_action show_functions, show_function_summaries, show_function_summary, show_lines,
    show_line_summaries, show_instructions, show_instruction_summaries;
// In indexes.c.
order_action show_threads, show_processes, show_processors, show_seconds;
// In calls.c.
order_action show_all_calls, show_calls, show_call_tree;
// In annotated.c.
order_action show_source, show_code;
// In facts.c.
order_action show_overview, show_header, show_objects, list_objects, list_experiments, list_threads,
    list_processors, list_metrics;
// In settings.c.
order_action set_metrics, set_sort, set_limit, set_names, set_comparison, set_print_mode,
    set_view_mode, set_output, append_output, set_source_threshold, set_code_threshold, map_path,
    add_path, set_path;
// In choosing.c.
order_action select_threads, select_processors, set_filter, show_object, hide_object,
    show_object_entries, add_experiment, drop_experiment, open_experiment;
// In script.c.
order_action run_script;

// "Current metrics" and "Current Sort Metric".
void facts_print_metrics(const struct study *study, struct metric_list *list, bool with_fields);
