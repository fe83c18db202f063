#include "serve/http.h"

#include <ctype.h>
#include <strings.h>

#define DIGITS "0123456789"

struct headers {
    const char *host, *origin;
    bool has_body;
};

const char *parameters_find(const struct parameters *parameters, const char *name)
{
    VECTOR_EACH(parameter, &parameters->each)
        if (*parameter->value && strcmp(parameter->name, name) == 0)
            return parameter->value;
    return NULL;
}

void parameters_add(struct parameters *parameters, const char *name, const char *value)
{
    *VECTOR_ADD(&parameters->each) = (struct parameter){name, value};
}

void parameters_drop(struct parameters *parameters)
{
    VECTOR_FREE(&parameters->each);
}

static bool is_name_character(char c)
{
    return isalnum((unsigned char)c) || (c && strchr("!#$%&'*+-.^_`|~", c));
}

// A first line that cannot become a request ends the head too, since its sender may send no more.
size_t http_head_length(const char *bytes, size_t size)
{
    if (size && !is_name_character(*bytes))
        return size;
    const char *end = bytes + size, *line = memchr(bytes, '\n', size);
    if (line && !memmem(bytes, (size_t)(line - bytes), " HTTP/", strlen(" HTTP/")))
        return (size_t)(line + 1 - bytes);
    for (; line; line = memchr(line, '\n', (size_t)(end - line))) {
        line += 1 + (line + 1 < end && line[1] == '\r');
        if (line < end && *line == '\n')
            return (size_t)(line + 1 - bytes);
    }
    return 0;
}

// NULL if it holds a control character.
static char *take_line(char **rest, const char *end)
{
    char *line = *rest, *at = line;
    while (at < end && (*at == '\t' || !iscntrl((unsigned char)*at)))
        at++;
    char *stop = at;
    at += at < end && *at == '\r';
    if (at == end || *at != '\n')
        return NULL;
    *stop = '\0';
    *rest = at + 1;
    return line;
}

static bool decode(char *text)
{
    char *to = text;
    for (const char *from = text; *from; from++, to++) {
        if (*from != '%') {
            *to = (char)(*from == '+' ? ' ' : *from);
            continue;
        }
        if (!isxdigit((unsigned char)from[1]) || !isxdigit((unsigned char)from[2]))
            return false;
        char byte = (char)strtol((const char[]){from[1], from[2], '\0'}, NULL, 16);
        if (!byte)
            return false;
        from += 2;
        *to = byte;
    }
    *to = '\0';
    return true;
}

static bool read_target(char *target, struct http_request *request, const char **token)
{
    request->path = strsep(&target, "?");
    for (char *value; (value = strsep(&target, "&"));) {
        char *name = strsep(&value, "=");
        if (!decode(name) || (value && !decode(value)))
            return false;
        if (strcmp(name, "token") == 0)
            *token = value;
        else if (*name)
            parameters_add(&request->parameters, name, value ? value : "");
    }
    return *request->path == '/';
}

static bool read_header(char *line, struct headers *headers)
{
    char *value = line;
    while (is_name_character(*value))
        value++;
    if (value == line || *value != ':')
        return false;
    *value++ = '\0';
    value += strspn(value, " \t");
    for (char *end = value + strlen(value); end > value && isblank((unsigned char)end[-1]);)
        *--end = '\0';
    if (strcasecmp(line, "Transfer-Encoding") == 0 || strcasecmp(line, "Content-Length") == 0)
        headers->has_body |= strcmp(value, "0") != 0;
    const char **slot = strcasecmp(line, "Host") == 0     ? &headers->host
                        : strcasecmp(line, "Origin") == 0 ? &headers->origin
                                                          : NULL;
    if (slot && *slot)
        return false;
    if (slot)
        *slot = value;
    return true;
}

// Another name would be a site that has pointed itself at this machine. A tunnel may have any port.
static bool is_loopback(const char *host)
{
    static const char *const names[] = {"localhost", "127.0.0.1", "[::1]"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strncasecmp(host, names[i], strlen(names[i])) != 0)
            continue;
        const char *port = host + strlen(names[i]);
        return !*port || (*port == ':' && !port[1 + strspn(port + 1, DIGITS)]);
    }
    return false;
}

static bool is_own_origin(const struct headers *headers)
{
    return !headers->origin ||
           (string_starts_with(headers->origin, "http://") &&
            strcasecmp(headers->origin + strlen("http://"), headers->host) == 0);
}

// In a time that does not tell how much of it was right.
static bool is_token(const char *given, const char *token)
{
    if (!given || strlen(given) != HTTP_TOKEN_LENGTH)
        return false;
    volatile unsigned difference = 0;
    for (size_t i = 0; i < HTTP_TOKEN_LENGTH; i++)
        difference |= (unsigned char)(given[i] ^ token[i]);
    return !difference;
}

enum http_status http_admit(char *head, size_t length, const char *token,
                            struct http_request *request)
{
    const char *end = head + length, *given = NULL;
    char *version = take_line(&head, end);
    char *method = strsep(&version, " "), *target = strsep(&version, " ");
    if (!version || (strcmp(version, "HTTP/1.1") != 0 && strcmp(version, "HTTP/1.0") != 0) ||
        !read_target(target, request, &given))
        return HTTP_BAD_REQUEST;
    struct headers headers = {0};
    for (char *line; !(line = take_line(&head, end)) || *line;)
        if (!line || !read_header(line, &headers))
            return HTTP_BAD_REQUEST;
    if (!headers.host)
        return HTTP_BAD_REQUEST;
    if (!is_loopback(headers.host) || !is_own_origin(&headers) || !is_token(given, token))
        return HTTP_FORBIDDEN;
    request->wants_body = strcmp(method, "HEAD") != 0;
    return headers.has_body                                    ? HTTP_HAS_BODY
           : request->wants_body && strcmp(method, "GET") != 0 ? HTTP_BAD_METHOD
                                                               : HTTP_OK;
}

static const struct meaning {
    enum http_status status;
    const char *reason, *advice;
} meanings[] = {
    {HTTP_OK, "OK", ""},
    {HTTP_BAD_REQUEST, "Bad Request", "this is no request of HTTP/1.1; use a browser"},
    {HTTP_FORBIDDEN, "Forbidden",
     "open the whole address that 'sonde view' printed, with its token, on localhost; each start "
     "has a new token"},
    {HTTP_NOT_FOUND, "Not Found", "there is no such page; the viewer is at /"},
    {HTTP_BAD_METHOD, "Method Not Allowed", "the viewer changes nothing; use GET"},
    {HTTP_TIMED_OUT, "Request Timeout", "the request did not end; send it again"},
    {HTTP_HAS_BODY, "Content Too Large", "a request has no body here; leave it out"},
    {HTTP_TARGET_TOO_LONG, "URI Too Long", "the address is too long; narrow the selection"},
    {HTTP_UNANSWERABLE, "Unprocessable Content", ""},
    {HTTP_TOO_MANY, "Too Many Requests", "earlier requests are still at work; try again later"},
    {HTTP_HEAD_TOO_LONG, "Request Header Fields Too Large",
     "the headers are too long; clear the cookies of localhost"},
};

static const struct meaning *meaning_of(enum http_status status)
{
    const struct meaning *meaning = meanings;
    while (meaning->status != status)
        meaning++;
    return meaning;
}

struct http_answer http_refusal(enum http_status status)
{
    struct http_answer answer = {status};
    text_format(&answer.body, "%s\n", meaning_of(status)->advice);
    return answer;
}

void http_add_head(struct text *out, const struct http_answer *answer)
{
    text_format(out,
                "HTTP/1.1 %d %s\r\n"
                "Content-Type: %s; charset=utf-8\r\n"
                "Content-Length: %zu\r\n"
                "Content-Security-Policy: %s; frame-ancestors 'none'\r\n"
                "Cross-Origin-Resource-Policy: same-origin\r\n"
                "X-Content-Type-Options: nosniff\r\n"
                "Referrer-Policy: no-referrer\r\n"
                "Cache-Control: no-store\r\n"
                "Allow: GET, HEAD\r\n"
                "Connection: close\r\n\r\n",
                answer->status, meaning_of(answer->status)->reason,
                answer->type ? answer->type : "text/plain", answer->body.length,
                answer->policy ? answer->policy : "default-src 'none'");
}
