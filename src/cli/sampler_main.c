// The helper that agent/handover.h describes. It lives until all that it watches has ended,
// whatever becomes of `sonde record`, and keeps the mask that blocks all signals.
#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/handover.h"
#include "base/text.h"
#include "cli/command.h"
#include "external/external.h"
#include "format/experiment.h"

static struct settings settings;

static void run_out_of_memory(void)
{
    _exit(EXIT_FAILURE);
}

// Whoever reads one of the program's pipes waits for every writer to close it. An inherited filter
// might kill for close_range.
static void let_go_of_inheritance(void)
{
    enum {
        USUAL_LIMIT = 65536
    };
    DIR *list = opendir("/proc/self/fd");
    for (struct dirent *entry; list && (entry = readdir(list));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > HANDOVER_REPORT && fd != dirfd(list))
            sys_close(fd);
    }
    if (list)
        closedir(list);
    for (int fd = HANDOVER_REPORT + 1; !list && fd < USUAL_LIMIT; fd++)
        sys_close(fd);
    for (int fd = 0; fd < HANDOVER_REPORT; fd++) {
        sys_close(fd);
        sys_open("/dev/null", O_RDWR);
    }
    SYS(SYS_chdir, "/");
}

static int sample(pid_t pid, pid_t tid)
{
    let_go_of_inheritance();
    int hold = experiment_hold_data(settings.experiment);
    struct external external;
    int error = external_start(&external, &settings, pid, tid);
    SYS(SYS_write, HANDOVER_REPORT, &error, sizeof error);
    sys_close(HANDOVER_REPORT);
    if (error)
        return EXIT_FAILURE;
    while (external_step(&external, -1)) {
        if (hold >= 0 && !tracker_find_process(external.tracker, pid)) {
            tracker_flush(external.tracker, sys_clock(CLOCK_MONOTONIC));
            sys_close(hold); // `sonde record` must not wait for what the process left running
            hold = -1;
        }
    }
    external_finish(&external);
    return EXIT_SUCCESS;
}

// Returns 0 or an error number.
static int hand_over(char *self, const char *settings_text)
{
    *strrchr(self, '/') = '\0';
    struct injection injection = {.directory = self, .settings = settings_text};
    uint64_t mask = 0;
    sys_change_mask(SIG_SETMASK, UINT64_MAX, &mask);
    pid_t helper;
    int error = handover_start_for_self(&injection, &helper);
    sys_change_mask(SIG_SETMASK, mask, NULL);
    return error;
}

static int exec_measured(char **arguments)
{
    char *path = arguments[4], **word = arguments + 5, note[PATH_MAX];
    struct record_unmeasured record = {.time = sys_clock(CLOCK_MONOTONIC),
                                       .pid = (uint64_t)getpid(),
                                       .reason = strtoull(arguments[3], NULL, 10),
                                       .path = bytes_of(path),
                                       .error = (uint64_t)hand_over(arguments[0], arguments[2])};
    if (record.error)
        data_file_write_single(note, settings.experiment, RECORD_UNMEASURED, &record);
    VECTOR(char *) entries = {0};
    for (char **entry = environ; *entry; entry++)
        if (!string_starts_with(*entry, "LD_"))
            *VECTOR_ADD(&entries) = *entry;
    for (; *word && **word; word++)
        *VECTOR_ADD(&entries) = *word;
    *VECTOR_ADD(&entries) = NULL;
    execve(path, word + (*word != NULL), entries.items);
    VECTOR_FREE(&entries);
    return EXIT_NO_PROGRAM; // as the child of a spawn may; its end is the helper's too
}

int main(int count, char **arguments)
{
    memory_on_exhaustion(run_out_of_memory);
    if (count > 5 && strcmp(arguments[1], HANDOVER_EXEC) == 0 && strchr(arguments[0], '/') &&
        strchr(arguments[2], '=') && settings_parse(&settings, strchr(arguments[2], '=') + 1))
        return exec_measured(arguments);
    if (count == 4 && settings_parse(&settings, arguments[1]))
        return sample((pid_t)strtol(arguments[2], NULL, 10), (pid_t)strtol(arguments[3], NULL, 10));
    fputs("sonde: this helper is started by 'sonde record'; run that instead\n", stderr);
    return EXIT_USAGE;
}
