#include <sys/stat.h>

#include "cli/console.h"
#include "cli/experiments.h"
#include "cli/filters.h"
#include "cli/output_file.h"
#include "cli/values.h"
#include "cli/view/bundle.h"
#include "cli/view/service.h"
#include "cli/view_command.h"
#include "serve/page.h"

enum {
    PORT,
    NO_OPEN,
    HTML,
    NO_SOURCE,
    BASELINE,
    FOR_REPORT // and all that follow
};

static const struct option options[] = {
    [PORT] = {0, "--port", "N", "listen on this port of 127.0.0.1; by default any that is free"},
    [NO_OPEN] = {0, "--no-open", NULL, "only print the address, and start no browser"},
    [HTML] = {0, "--html", "FILE",
              "write the viewer with its data as one file, which opens offline"},
    [NO_SOURCE] = {0, "--no-source", NULL, "leave out the text of source files"},
    [BASELINE] = {0, "--baseline", "EXPERIMENT", "compare with this earlier run"},
    [FOR_REPORT] = OPTION_SOURCE_MAP,
    OPTION_SOURCE_DIR,
    OPTION_CLOCK_FILE,
    OPTION_DERIVE,
    {0},
};

static bool is_page(const char *path)
{
    char start[sizeof PAGE_START] = "";
    struct stat status;
    FILE *stream = !stat(path, &status) && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!stream)
        return false;
    size_t size = fread(start, 1, strlen(PAGE_START), stream);
    fclose(stream);
    return size && strcmp(start, PAGE_START) == 0;
}

static struct error *write_file(struct workspace *workspace, const char *path)
{
    struct stat status;
    if (strcmp(path, "-") != 0 && !stat(path, &status) && !is_page(path) &&
        (S_ISDIR(status.st_mode) || (S_ISREG(status.st_mode) && status.st_size)))
        return error_failure("%s exists already, and is no page of the viewer; write --html "
                             "NEW.html before the experiment",
                             path);
    TRY(workspace_open(workspace));
    SCOPED(text) data = {0};
    SCOPED(text) page = {0};
    SCOPED(text) policy = {0};
    TRY(bundle_add(&data, workspace));
    page_add(&page, data.chars, &policy);
    FILE *stream;
    TRY(output_file_open(path, true, &stream));
    fwrite(page.chars, 1, page.length, stream);
    TRY(output_file_close(stream, path));
    if (stream != stdout)
        console_say("wrote %s, %.1f MB%s", path, (double)page.length / 1e6,
                    workspace->viewed.withholds_source
                        ? ""
                        : "; it holds source text, which --no-source leaves out");
    return NULL;
}

static struct error *check_options(const struct invocation *call, uint64_t *port)
{
    TRY(values_parse_number("--port", call->values[PORT], 0, port));
    if (*port > UINT16_MAX)
        return error_usage("--port cannot be '%s'; give a number up to %d", call->values[PORT],
                           UINT16_MAX);
    if (call->values[HTML] && call->values[PORT])
        return error_usage("--html starts no server; leave out --port");
    size_t baselines = 0;
    VECTOR_EACH(given, &call->given)
        baselines += given->place == BASELINE;
    if (baselines > 1 || (baselines && call->operand_count > 1))
        return error_usage("the viewer compares one run with one baseline; name only those, or "
                           "compare the means of several with 'sonde report --baseline'");
    return NULL;
}

struct error *view_command_run(const struct invocation *call, const char *place)
{
    uint64_t port = 0;
    TRY(check_options(call, &port));
    TRY(page_check());
    unsetenv("DEBUGINFOD_URLS"); // the viewer fetches nothing
    SCOPED_FREE char *newest = NULL;
    if (!call->operand_count)
        TRY(experiments_find_newest(&newest));
    SCOPED(workspace) workspace = {
        {newest ? &newest : call->operands, newest ? 1 : call->operand_count,
         (char *)call->values[BASELINE], .withholds_source = call->values[NO_SOURCE] != NULL}};
    VECTOR_EACH(given, &call->given)
        if (given->place >= FOR_REPORT)
            parameters_add(&workspace.viewed.options, options[given->place].name + strlen("--"),
                           given->value);
    return call->values[HTML]
               ? write_file(&workspace, call->values[HTML])
               : service_run(&workspace, (unsigned)port, !call->values[NO_OPEN], place);
}

static struct error *run(const struct invocation *call, int *status)
{
    *status = EXIT_SUCCESS;
    return view_command_run(call, "");
}

const struct command command_view = {
    .name = "view",
    .operands = "[OPTIONS] [EXPERIMENT...]",
    .summary = "explore a run in a browser",
    .description =
        "Serves the experiments, summed, or the newest in this directory, and prints the "
        "address. Only this machine can connect, and only with the address's token.",
    .options = options,
    .examples =
        (const struct example[]){
            {"sonde view", "Opens the newest experiment in a browser."},
            {"sonde view --no-open --port 8123", "On a cluster, for 'ssh -L 8123:127.0.0.1:8123'."},
            {"sonde view --baseline old.sonde new.sonde", "Two runs, and what changed."},
            {"sonde view --html app.html --no-source", "One file to send to others."},
            {0}},
    .run = run,
};
