// What `sonde record` tells the agent, in one environment variable so that it travels whole.
#pragma once

#include <limits.h>

#include "base/fixed_text.h"
#include "format/records.h"

#define SETTINGS_VARIABLE "SONDE_RECORDING"
#define AGENT_FILE "libsonde-agent.so"
#define SAMPLER_FILE "sonde-sampler"
#define DECODER_FILE "libsonde-zydis.so"

enum {
    SETTINGS_MAX_PATTERN = 1024,
    SETTINGS_MAX_JOB = 128,
    SETTINGS_MAX_TEXT = PATH_MAX + SETTINGS_MAX_PATTERN + SETTINGS_MAX_JOB + 256,
};

struct settings {
    uint64_t rate;
    enum sampler_kind sampler;
    bool perf_is_fatal;        // a seccomp filter kills whoever calls perf_event_open
    uint64_t file_system_view; // the launcher's `kept_file_system_view`
    uint64_t begin, end;       // of the part to record, since 1970; the end is 0 if there is none
    uint64_t toggle_signal;    // or 0
    uint64_t toggle_memory;    // the ID of the switch that it flips
    bool paused;               // by --paused or by the program; the text's last character
    char job[SETTINGS_MAX_JOB];
    char only[SETTINGS_MAX_PATTERN]; // empty for all processes
    char experiment[PATH_MAX];       // absolute
};

// Writes "NAME=VALUE" into a buffer of SETTINGS_MAX_TEXT bytes.
void settings_format(const struct settings *settings, char *buffer);
// Reads the variable's value. False if it is malformed.
bool settings_parse(struct settings *settings, const char *value);
// These two take formatted settings.
void settings_set_paused(char *text, bool paused);
bool settings_same_recording(const char *a, const char *b);
// Whether --only lets a program be recorded, by either of its names. Not signal-safe.
bool settings_select(const struct settings *settings, const char *name, const char *executable);
