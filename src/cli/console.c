#include "cli/console.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/sys.h"
#include "output/escape.h"

enum {
    PIPED_WIDTH = 120,
    PIPED_ROWS = 40,
    MIN_WIDTH = 20,
    MAX_WIDTH = 100000,
    MIN_ROWS = 15,
    OTHER_LINES = 4, // a heading, a footer, a message and the prompt
};

static struct winsize window(int fd)
{
    struct winsize size;
    return ioctl(fd, TIOCGWINSZ, &size) == 0 ? size : (struct winsize){0};
}

struct terminal console_terminal(void)
{
    const char *columns = getenv("COLUMNS"), *name = getenv("TERM"),
               *no_colour = getenv("NO_COLOR");
    size_t width = columns ? strtoul(columns, NULL, 10) : 0;
    if (!width)
        width = window(STDOUT_FILENO).ws_col;
    if (!width) // a pager shows it on the same terminal
        width = window(STDERR_FILENO).ws_col;
    return (struct terminal){.width = width ? MIN(MAX(width, MIN_WIDTH), MAX_WIDTH) : PIPED_WIDTH,
                             .colour = isatty(STDOUT_FILENO) && !(no_colour && *no_colour) &&
                                       !(name && strcmp(name, "dumb") == 0)};
}

void console_progress(uint64_t done, uint64_t total)
{
    enum {
        INTERVAL = 100 * 1000 * 1000
    };
    static const char bar[] = "==============================";
    static uint64_t last;
    static bool is_shown;
    uint64_t now = sys_clock(CLOCK_MONOTONIC);
    last = last ? last : now;
    if (done == total && is_shown) {
        fprintf(stderr, "\r%*s\r", (int)sizeof bar + (int)sizeof "[] 99%", "");
    } else if (done < total && now - last >= INTERVAL && isatty(STDERR_FILENO)) {
        fprintf(stderr, "\r[%-*.*s] %2d%%", (int)sizeof bar - 1, (int)(done * sizeof bar / total),
                bar, (int)(100 * done / total));
        is_shown = true;
        last = now;
    }
}

size_t console_rows(void)
{
    size_t rows = window(STDOUT_FILENO).ws_row;
    return rows ? MAX(rows, MIN_ROWS + OTHER_LINES) - OTHER_LINES : PIPED_ROWS;
}

static bool says_nothing;

void console_silence(bool is_silent)
{
    says_nothing = is_silent;
}

void console_say(const char *format, ...)
{
    if (says_nothing)
        return;
    SCOPED(text) message = {0};
    SCOPED(text) line = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&message, format, arguments);
    va_end(arguments);
    escape_printable(&line, text_string(&message));
    fprintf(stderr, "sonde: %s\n", text_string(&line));
}

void console_warn(const char *message)
{
    console_say("warning: %s", message);
}

struct error *console_finish(FILE *stream, const char *name)
{
    bool failed = ferror(stream);
    if (fclose(stream) == 0 && !failed)
        return NULL;
    return error_failure("cannot write %s: %s; make room, or write elsewhere", name,
                         strerror(errno));
}
