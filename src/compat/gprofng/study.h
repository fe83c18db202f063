// What gprofng's commands act on: the open experiments, and the settings so far. Each experiment is
// a profile of its own.
#pragma once

#include <stdio.h>

#include "compat/gprofng/metrics.h"
#include "compat/gprofng/selection.h"
#include "profile/hiding.h"
#include "profile/open_modules.h"

enum compare_mode {
    COMPARE_OFF,
    COMPARE_ON,
    COMPARE_DELTA,
    COMPARE_RATIO
};

enum name_form {
    NAME_LONG,
    NAME_SHORT,
    NAME_MANGLED
};

enum view_mode {
    MODE_USER,
    MODE_EXPERT, // has a row for Sonde's own time
    MODE_MACHINE // charges inlined code to the function that contains it
};

enum print_mode {
    PRINT_TEXT,
    PRINT_HTML,
    PRINT_DELIMITED
};

// What thread_select or cpu_select has chosen, in gprofng's numbers.
struct pick {
    bool is_set;
    struct ranges numbers;
};

enum {
    PICK_THREADS,
    PICK_PROCESSORS,
    PICKS
};

struct opened {
    const char *name;
    struct pick picks[PICKS];
    struct profile *whole; // without names or filters
    // As the settings ask, without and with the kernel's functions; NULL until they are needed.
    struct profile *named[2];
    struct profile *shown; // one of those
    struct open_modules modules;
};

struct object_rule {
    const char *name; // of a module, or NULL for all
    enum visibility visibility;
};

// What only the command line may do.
struct study_hooks {
    struct error *(*load)(struct profile *profile, char *const *names, size_t count,
                          unsigned naming);
    struct error *(*find_newest)(char **name);
    void (*tell)(const char *message);
    void (*warn)(const char *message);
    struct error *(*read_script)(const char *path, struct text *bytes, uint64_t *identity);
    struct error *(*open_output)(const char *path, bool appends, FILE **stream);
    struct error *(*close_output)(FILE *stream, const char *path);
};

struct study {
    const struct study_hooks *hooks;
    struct arena arena;
    VECTOR(struct opened) experiments;
    FILE *first_out, *out;
    const char *out_path;     // NULL while those are the same
    struct map warnings;      // that were given
    VECTOR(uint64_t) scripts; // the identities of those that are being read
    bool may_take_newest;     // if an experiment is needed before any was named
    bool has_quit;

    const char *metrics, *sort; // as they were typed; NULL for the defaults
    size_t limit;
    enum compare_mode compare;
    enum name_form name_form;
    bool names_modules;
    enum view_mode view_mode;
    enum print_mode print_mode;
    char delimiter;
    unsigned source_threshold, code_threshold; // percent of the hottest line
    struct source_search sources;
    VECTOR(struct object_rule) object_rules; // the last that fits a module holds
    const char *filter;                      // NULL for none
};

struct study study_create(const struct study_hooks *hooks, FILE *out);
// Fails, and changes nothing, unless it can be read.
struct error *study_add(struct study *study, const char *name);
void study_remove(struct study *study, size_t index);
// Call it after a change of the filters, the paths, the view mode or the objects' rules.
void study_forget_shown(struct study *study);
// This and the next fail if no experiment is open.
struct error *study_check_open(struct study *study);
struct error *study_load_shown(struct study *study, bool with_kernel);
// Fills an empty profile for `histogram_of`.
struct error *study_load_taped(const struct study *study, size_t index, bool by_processor,
                               bool is_filtered, struct profile *profile);
// Tells the profile where to look for sources.
void study_copy_paths(const struct study *study, struct profile *profile);
// Those of the open experiments.
struct error *study_find_metrics(struct study *study, struct metric_list *list);
// Says each message once. Accepts NULL.
void study_warn(struct study *study, const char *message);
enum visibility study_visibility(const struct study *study, const struct module *module);
bool study_compares(const struct study *study);
// The number before that of its first process.
uint64_t study_processes_before(const struct study *study, size_t index);
// Writes a line, in which whatever the arguments hold stays text.
void study_print(const struct study *study, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void study_skip_line(const struct study *study);
struct error *study_close_output(struct study *study);
void study_drop(struct study *study);
