#include "clock/file.h"

#include <errno.h>
#include <inttypes.h>

#include "base/text.h"

#define HEADING "sonde clock samples "
#define BLANKS " \t\r\n"

enum {
    VERSION = 1,
    MAX_LINE = 1024
};

enum field {
    FIELD_CLOCK,
    FIELD_OTHER,
    FIELD_WINDOW,
    FIELD_SERIES,
    FIELD_TIME,
    FIELD_OFFSET,
    FIELD_ROUND_TRIP,
    FIELDS
};

static const char *const field_names[FIELDS] = {"clock", "other",  "window",    "series",
                                                "time",  "offset", "round_trip"};

void clock_file_write(FILE *stream, const struct clock_pairs *pairs)
{
    fprintf(stream, HEADING "%d\n# Nanoseconds. The offset is the first clock less the other.\n#",
            VERSION);
    for (int field = 0; field < FIELDS; field++)
        fprintf(stream, " %s", field_names[field]);
    fputc('\n', stream);
    VECTOR_EACH(pair, &pairs->each)
        VECTOR_EACH(sample, &pair->samples)
            fprintf(stream,
                    "%016" PRIx64 " %016" PRIx64 " %zu %" PRIu32 " %" PRId64 " %" PRId64 " %" PRId64
                    "\n",
                    pair->clock, pair->other, pair->window, sample->series, sample->point.time,
                    sample->point.offset, sample->point.round_trip);
}

// These give what is wrong with the line, which the caller frees, or NULL.

static char *read_heading(char *line)
{
    SCOPED(text) words = {0};
    for (char *rest, *word = strtok_r(line, BLANKS, &rest); word;
         word = strtok_r(NULL, BLANKS, &rest))
        text_format(&words, "%s%s", words.length ? " " : "", word);
    if (!string_starts_with(text_string(&words), HEADING))
        return string_format("it should read '" HEADING "%d'", VERSION);
    char *end;
    return strtoul(text_string(&words) + strlen(HEADING), &end, 10) == VERSION && !*end
               ? NULL
               : string_format("this Sonde reads only version %d", VERSION);
}

static char *read_sample(char *line, struct clock_pairs *pairs)
{
    int64_t numbers[FIELDS];
    char *rest, *word = strtok_r(line, BLANKS, &rest);
    for (int field = 0; field < FIELDS; field++, word = strtok_r(NULL, BLANKS, &rest)) {
        if (!word)
            return string_format("it ends before its %s", field_names[field]);
        char *end;
        errno = 0;
        bool is_key = field <= FIELD_OTHER;
        numbers[field] = is_key ? (int64_t)strtoull(word, &end, 16) : strtoll(word, &end, 10);
        if (*end || errno)
            return string_format("its %s is '%.40s', and no %s number", field_names[field], word,
                                 is_key ? "hexadecimal" : "whole");
    }
    if (word)
        return string_format("it has more than %d fields", FIELDS);
    struct clock_point point = {numbers[FIELD_TIME], numbers[FIELD_OFFSET],
                                numbers[FIELD_ROUND_TRIP]};
    if (!clock_point_is_sane(point) || numbers[FIELD_WINDOW] < 1 ||
        numbers[FIELD_WINDOW] > CLOCK_MAX_WINDOW || (uint64_t)numbers[FIELD_SERIES] >= INT32_MAX)
        return string_copy("a number is out of range");
    struct clock_pair *pair =
        clock_pairs_get(pairs, (uint64_t)numbers[FIELD_CLOCK], (uint64_t)numbers[FIELD_OTHER]);
    pair->window = (size_t)numbers[FIELD_WINDOW];
    *VECTOR_ADD(&pair->samples) = (struct clock_sample){point, (uint32_t)numbers[FIELD_SERIES]};
    return NULL;
}

// A line ends in LF, CR LF or CR. Only ASCII means anything here, so the byte order marks and the
// zeros of UTF-16 can simply be passed over. False at the end.
static bool read_line(FILE *stream, char *line, bool *is_long)
{
    size_t length = 0;
    int c;
    while ((c = getc(stream)) != EOF && c != '\n' && c != '\r' && length < MAX_LINE)
        if (c && (length || c < 0x80))
            line[length++] = (char)c;
    *is_long = length == MAX_LINE;
    line[length] = '\0';
    int next = c == '\r' ? getc(stream) : '\n';
    next = next ? next : getc(stream);
    if (next != '\n')
        ungetc(next, stream);
    return c != EOF || length;
}

static struct error *read_lines(FILE *stream, const char *path, struct clock_pairs *pairs)
{
    bool has_heading = false, is_long;
    char line[MAX_LINE + 1];
    for (size_t number = 1; read_line(stream, line, &is_long); number++) {
        line[strcspn(line, "#")] = '\0';
        if (!is_long && !line[strspn(line, BLANKS)])
            continue;
        SCOPED_FREE char *fault = is_long       ? string_copy("it is too long")
                                  : has_heading ? read_sample(line, pairs)
                                                : read_heading(line);
        if (fault)
            return error_failure("%s, line %zu: %s; correct it, or make the file again with "
                                 "'sonde clock'",
                                 path, number, fault);
        has_heading = true;
    }
    if (ferror(stream))
        return error_failure("cannot read %s: %s; name a file that 'sonde clock' wrote", path,
                             strerror(errno));
    return has_heading ? NULL
                       : error_failure(
                             "%s, line 1: it is empty; name a file that 'sonde clock' wrote", path);
}

struct error *clock_file_read(const char *path, struct clock_pairs *pairs)
{
    FILE *stream = fopen(path, "re");
    if (!stream)
        return error_failure("cannot read %s: %s; name a file that 'sonde clock' wrote", path,
                             strerror(errno));
    struct error *error = read_lines(stream, path, pairs);
    fclose(stream);
    return error;
}
