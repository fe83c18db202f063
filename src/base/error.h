// Errors are values: a function that can fail returns NULL or an error that the caller owns.
// A message is one line that names the cause, then the remedy.
#pragma once

enum error_kind {
    ERROR_FAILURE,
    ERROR_USAGE,
    ERROR_NOT_EXECUTABLE,
    ERROR_NO_PROGRAM,
};

struct error {
    enum error_kind kind;
    char *message;
};

struct error *error_create(enum error_kind kind, const char *format, ...)
    __attribute__((format(printf, 2, 3), returns_nonnull));
// Accepts NULL.
void error_destroy(struct error *error);

#define error_failure(...) error_create(ERROR_FAILURE, __VA_ARGS__)
#define error_usage(...) error_create(ERROR_USAGE, __VA_ARGS__)

// Returns from the calling function if `call` fails.
#define TRY(call)                     \
    do {                              \
        struct error *tried = (call); \
        if (tried)                    \
            return tried;             \
    } while (0)
