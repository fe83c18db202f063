#include "compat/op_scope/script.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/sys.h"
#include "base/text.h"
#include "output/escape.h"
#include "record/installation.h"

#define FIRST_LINES "#!/bin/sh\n# Written by Sonde's op_scope_runner, whose next run replaces it.\n"

struct error *op_script_check(void)
{
    struct stat status;
    if (lstat(OP_SCRIPT, &status))
        return NULL;
    char start[2 * sizeof FIRST_LINES] = "";
    if (S_ISREG(status.st_mode))
        sys_read_text(OP_SCRIPT, start, sizeof start);
    if (string_starts_with(start, FIRST_LINES))
        return NULL;
    return error_failure("./" OP_SCRIPT " was not written by Sonde's op_scope_runner, so it is "
                         "left alone; move it, or run in another directory");
}

// For any POSIX shell, so without the $'...' of `text_add_shell_word`.
static void add_quoted(struct text *script, const char *word)
{
    text_add_char(script, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            text_add(script, "'\\'");
        text_add_char(script, *word);
    }
    text_add_char(script, '\'');
}

static void add_guard(struct text *script, const char *program)
{
    SCOPED(text) message = {0};
    text_add(&message, "sonde: ");
    escape_printable(&message, program);
    text_add(&message, " has gone; put that installation of Sonde back, or give another's op_scope "
                       "the experiments that " OP_SCRIPT " names");
    text_add(script, "if [ ! -x ");
    add_quoted(script, program);
    text_add(script, " ]; then\n    printf '%s\\n' ");
    add_quoted(script, message.chars);
    text_add(script, " >&2\n    exit 1\nfi\n");
}

static void add_default(struct text *script, const char *variable)
{
    const char *value = environment_option(variable);
    if (!value)
        return;
    SCOPED_FREE char *here = *value == '/' ? NULL : getcwd(NULL, 0);
    SCOPED_FREE char *path = here ? string_format("%s/%s", here, value) : string_copy(value);
    text_format(script, "[ -n \"$%s\" ] || %s=", variable, variable);
    add_quoted(script, path);
    text_format(script, "\nexport %s\n", variable);
}

// A reader sees the old script or the new one, never a part. Returns 0 or an error number.
static int put_in_place(const struct text *script)
{
    SCOPED_FREE char *draft =
        string_format("." OP_SCRIPT "-%d-%" PRIu64, getpid(), sys_clock(CLOCK_REALTIME));
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0777);
    if (fd < 0)
        return errno;
    int error = -sys_write_at(fd, script->chars, script->length, 0);
    if (close(fd) && !error)
        error = errno;
    if (!error && rename(draft, OP_SCRIPT))
        error = errno;
    if (error)
        unlink(draft);
    return error;
}

struct error *op_script_write(const struct file_list *experiments)
{
    TRY(op_script_check());
    SCOPED_FREE char *program = installation_command("op_scope");
    SCOPED(text) script = {0};
    text_add(&script, FIRST_LINES);
    add_guard(&script, program);
    add_default(&script, "OP_SCOPE_DISLOC");
    add_default(&script, "OP_SCOPE_EXE_DISLOC");
    text_add(&script, "exec ");
    add_quoted(&script, program);
    VECTOR_EACH(path, &experiments->paths) {
        text_add(&script, " \\\n    ");
        add_quoted(&script, *path);
    }
    text_add(&script, " \"$@\"\n");
    int error = put_in_place(&script);
    return error ? error_failure("cannot write ./" OP_SCRIPT ": %s; run in a directory where you "
                                 "can write",
                                 strerror(error))
                 : NULL;
}
