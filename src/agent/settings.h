// What `sonde record` tells the agent, in one environment variable so that it travels whole.
#pragma once

#include <limits.h>

#include "base/fixed_text.h"
#include "format/records.h"

#define SETTINGS_VARIABLE "SONDE_RECORDING"
#define AGENT_FILE "libsonde-agent.so"
#define DECODER_FILE "libsonde-zydis.so"

enum {
    SETTINGS_MAX_PATTERN = 1024,
    SETTINGS_MAX_JOB = 128,
    SETTINGS_MAX_TEXT = PATH_MAX + SETTINGS_MAX_PATTERN + SETTINGS_MAX_JOB + 128,
};

struct settings {
    uint64_t rate;
    enum sampler_kind sampler;
    bool perf_is_fatal;        // a seccomp filter kills whoever calls perf_event_open
    uint64_t file_system_view; // the launcher's `kept_file_system_view`
    char job[SETTINGS_MAX_JOB];
    char only[SETTINGS_MAX_PATTERN]; // empty for all processes
    char experiment[PATH_MAX];       // absolute
};

// Writes "NAME=VALUE" into a buffer of SETTINGS_MAX_TEXT bytes.
void settings_format(const struct settings *settings, char *buffer);
// Reads the variable's value. False if it is malformed.
bool settings_parse(struct settings *settings, const char *value);
