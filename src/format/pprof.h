// The numbers of the fields in pprof's profile.proto, for its reader and its writer.
// A string is an index into the table of strings, and other items refer to each other by ID.
#pragma once

enum {
    PPROF_SAMPLE_TYPE = 1,
    PPROF_SAMPLE,
    PPROF_MAPPING,
    PPROF_LOCATION,
    PPROF_FUNCTION,
    PPROF_STRING,
    PPROF_TIME = 9,
    PPROF_DURATION,
    PPROF_PERIOD_TYPE,
    PPROF_PERIOD,
    PPROF_COMMENT,
    PPROF_DEFAULT_TYPE,
    PPROF_FIELDS
};

enum {
    PPROF_TYPE_NAME = 1,
    PPROF_TYPE_UNIT,
    PPROF_TYPE_FIELDS
};

enum {
    PPROF_SAMPLE_LOCATIONS = 1, // innermost first
    PPROF_SAMPLE_VALUES,
    PPROF_SAMPLE_LABEL
};

enum {
    PPROF_LABEL_KEY = 1,
    PPROF_LABEL_STRING,
    PPROF_LABEL_NUMBER,
    PPROF_LABEL_UNIT,
    PPROF_LABEL_FIELDS
};

enum {
    PPROF_ID = 1 // of a mapping, a location or a function
};

enum {
    PPROF_MAPPING_START = 2,
    PPROF_MAPPING_LIMIT,
    PPROF_MAPPING_OFFSET,
    PPROF_MAPPING_FILE,
    PPROF_MAPPING_BUILD_ID,
    PPROF_MAPPING_HAS_FUNCTIONS,
    PPROF_MAPPING_HAS_FILES,
    PPROF_MAPPING_HAS_LINES,
    PPROF_MAPPING_HAS_INLINED,
    PPROF_MAPPING_FIELDS
};

enum {
    PPROF_LOCATION_MAPPING = 2,
    PPROF_LOCATION_ADDRESS,
    PPROF_LOCATION_LINE, // innermost first; all but the last are inlined
    PPROF_LOCATION_FIELDS
};

enum {
    PPROF_LINE_FUNCTION = 1,
    PPROF_LINE_NUMBER,
    PPROF_LINE_FIELDS
};

enum {
    PPROF_FUNCTION_NAME = 2,
    PPROF_FUNCTION_SYSTEM_NAME,
    PPROF_FUNCTION_FILE,
    PPROF_FUNCTION_FIRST_LINE,
    PPROF_FUNCTION_FIELDS
};
