#include "binary/cuda/nvdisasm.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/environment.h"

enum {
    BASE_SECONDS = 30,
    BYTES_A_SECOND = 16 << 10, // far fewer than it reads
    MAX_GROWTH = 256,          // from a cubin to its listing
};

enum outcome {
    FINISHED,
    TOO_SLOW,
    TOO_LONG,
};

struct child {
    pid_t pid;
    int input, output[2], errors, status;
};

static void child_drop(struct child *child)
{
    const int all[] = {child->input, child->output[0], child->output[1], child->errors};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i] >= 0)
            close(all[i]);
}

// These two give 0 or an error number. It wants a file, which lies in memory so that none is left.
static int open_channels(struct child *child, struct cursor cubin)
{
    if ((child->input = memfd_create("cubin", MFD_CLOEXEC)) < 0 ||
        (child->errors = memfd_create("errors", MFD_CLOEXEC)) < 0 ||
        pipe2(child->output, O_CLOEXEC))
        return errno;
    while (cursor_left(&cubin)) {
        ssize_t written = write(child->input, cubin.at, cursor_left(&cubin));
        if (written < 0 && errno != EINTR)
            return errno;
        cursor_take(&cubin, (uint64_t)MAX(written, 0));
    }
    return 0;
}

static int start(struct child *child, const char *program)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, child->input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, child->output[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, child->errors, STDERR_FILENO);
    char *const words[] = {(char *)program, "--print-code", "/proc/self/fd/0", NULL};
    int error = posix_spawnp(&child->pid, program, &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static int find_and_start(struct child *child)
{
    if (environment_option("SONDE_NVDISASM"))
        return start(child, environment_option("SONDE_NVDISASM"));
    const char *const toolkits[] = {environment_option("CUDA_HOME"),
                                    environment_option("CUDA_PATH"), "/usr/local/cuda"};
    int error = start(child, "nvdisasm");
    for (size_t i = 0; error && i < COUNT_OF(toolkits); i++) {
        SCOPED_FREE char *path = toolkits[i] ? string_format("%s/bin/nvdisasm", toolkits[i]) : NULL;
        if (path && !access(path, X_OK))
            error = start(child, path);
    }
    return error;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

// It may close its output and still not end.
static enum outcome collect(struct child *child, struct text *listing, double seconds,
                            uint64_t max_size)
{
    char buffer[16384];
    struct pollfd output = {child->output[0], POLLIN};
    for (double deadline = now() + seconds; now() < deadline && listing->length <= max_size;) {
        if (output.fd < 0 && waitpid(child->pid, &child->status, WNOHANG))
            return FINISHED;
        if (poll(&output, 1, output.fd < 0 ? 1 : 100) <= 0)
            continue;
        ssize_t size = read(output.fd, buffer, sizeof buffer);
        if (size > 0)
            text_append(listing, buffer, (size_t)size);
        else if (!size || errno != EINTR)
            output.fd = -1;
    }
    kill(child->pid, SIGKILL);
    waitpid(child->pid, NULL, 0);
    return listing->length > max_size ? TOO_LONG : TOO_SLOW;
}

static char *explain_failure(const struct child *child)
{
    char said[200] = "";
    if (pread(child->errors, said, sizeof said - 1, 0) > 0)
        said[strcspn(said, "\r\n")] = 0;
    bool was_killed = WIFSIGNALED(child->status);
    return string_format("nvdisasm ended with %s %d%s%s%s; use that of the CUDA toolkit that built "
                         "the code, or a later one",
                         was_killed ? "signal" : "status",
                         was_killed ? WTERMSIG(child->status) : WEXITSTATUS(child->status),
                         *said ? " (" : "", said, *said ? ")" : "");
}

char *nvdisasm_run(struct cursor cubin, struct text *listing)
{
    SCOPED(child) child = {.input = -1, .output = {-1, -1}, .errors = -1};
    int error = open_channels(&child, cubin);
    error = error ? error : find_and_start(&child);
    if (error == ENOENT && !environment_option("SONDE_NVDISASM"))
        return string_copy("nvdisasm is not installed; it comes with the CUDA toolkit, or as the "
                           "package cuda-nvdisasm, and belongs in PATH");
    if (error)
        return string_format(
            "nvdisasm cannot be started (%s); set SONDE_NVDISASM to the path of one that can",
            strerror(error));
    close(child.output[1]);
    child.output[1] = -1;
    size_t size = cursor_left(&cubin);
    const char *chosen = environment_option("SONDE_NVDISASM_SECONDS");
    double seconds = chosen ? strtod(chosen, NULL) : 0;
    if (!(seconds > 0))
        seconds = BASE_SECONDS + (double)size / BYTES_A_SECOND;
    enum outcome outcome = collect(&child, listing, seconds, (uint64_t)size * MAX_GROWTH);
    if (outcome == TOO_SLOW)
        return string_format(
            "nvdisasm did not finish in %.3g s; give it longer with SONDE_NVDISASM_SECONDS",
            seconds);
    if (outcome == TOO_LONG)
        return string_copy(
            "nvdisasm wrote far more than a listing; set SONDE_NVDISASM to the path of NVIDIA's");
    return child.status ? explain_failure(&child) : NULL;
}
