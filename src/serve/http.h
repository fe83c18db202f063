// The part of HTTP/1.1 that a browser needs for the viewer, and the checks that keep others out.
#pragma once

#include "base/text.h"
#include "base/vector.h"

enum {
    HTTP_MOST_HEAD = 32 * 1024, // bytes; browsers send the cookies of all ports of a host
    HTTP_TOKEN_LENGTH = 32
};

enum http_status {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_BAD_METHOD = 405,
    HTTP_TIMED_OUT = 408,
    HTTP_HAS_BODY = 413,
    HTTP_TARGET_TOO_LONG = 414,
    HTTP_UNANSWERABLE = 422,
    HTTP_TOO_MANY = 429,
    HTTP_HEAD_TOO_LONG = 431,
};

struct parameter {
    const char *name, *value;
};

// Zero is empty. The strings are borrowed.
struct parameters {
    VECTOR(struct parameter) each;
};

struct http_request {
    const char *path;
    struct parameters parameters; // without the token
    bool wants_body;
};

struct http_answer {
    enum http_status status;
    const char *type;   // NULL for plain text
    const char *policy; // the Content-Security-Policy; NULL allows nothing
    struct text body;
};

// The length of the head that `bytes` begin with; 0 if its end has not come.
size_t http_head_length(const char *bytes, size_t size);
// Takes the head apart in place. Unless it gives HTTP_OK, the request is to be refused with that.
enum http_status http_admit(char *head, size_t length, const char *token,
                            struct http_request *request);
// One that explains the status.
struct http_answer http_refusal(enum http_status status);
void http_add_head(struct text *out, const struct http_answer *answer);

// NULL if it is absent or empty.
const char *parameters_find(const struct parameters *parameters, const char *name);
void parameters_add(struct parameters *parameters, const char *name, const char *value);
void parameters_drop(struct parameters *parameters);
