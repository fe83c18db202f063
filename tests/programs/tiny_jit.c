// Generates code for x86-64, and names it in a perf map in the way that its argument says.
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"
#include "timed.h"

// Counts down from its argument, with a frame pointer and without.
static const unsigned char framed[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
                                       0xcf, 0x75, 0xfb, 0x5d, 0xc3};
static const unsigned char bare[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};

// A fixed place, so that a test can write a map beforehand.
static char *const code = (char *)0x50000000;
static char path[64];

static void write_map(int how, const char *format, const char *name)
{
    int fd = open(path, O_WRONLY | O_CREAT | how, 0644);
    CHECK(fd >= 0 && dprintf(fd, format, (unsigned long)code, name) > 0 && close(fd) == 0);
}

WHOLE static void run(const char *name, double seconds)
{
    double began = cpu_seconds();
    while (cpu_seconds() - began < seconds)
        ((void (*)(long))code)(3000000);
    printf("truth %s %f\n", name, cpu_seconds() - began);
    fflush(stdout);
}

static void write_odd_lines(void)
{
    static char long_name[20000];
    memset(long_name, 'x', sizeof long_name - 1);
    write_map(O_APPEND, "\n\nnonsense\n\x01\xff 5\n%lx\nffffffffffffffffff 1 %s\n", "wide");
    write_map(O_APPEND, "%lx0 10 %s\n0 ffffffffffffffff everything\n", long_name);
    write_map(O_APPEND, "  0x%lX\t0x10  %s\r\n", "an <odd> \"name\" \x1b[31m\xe9");
    write_map(O_APPEND, "%1$lx 0 %2$s\n%1$lx 10\n%1$lx -10 negative\n%1$lx", "empty");
}

int main(int count, char **arguments)
{
    const char *mode = arguments[count - 1], *line = "%lx 10 %s\n";
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    printf("truth pid %d\n", getpid());
    CHECK(mmap(code, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == code);
    if (strcmp(mode, "bare") == 0)
        memcpy(code, bare, sizeof bare);
    else
        memcpy(code, framed, sizeof framed);

    if (strcmp(mode, "odd") == 0)
        write_odd_lines();
    else if (strcmp(mode, "elsewhere") == 0)
        write_map(O_APPEND, "%lx0 10 %s\n", "other");
    else if (strcmp(mode, "unended") == 0)
        write_map(O_TRUNC, "%lx 10 %s", "first");
    else if (strcmp(mode, "silent") != 0 && strcmp(mode, "late") != 0)
        write_map(O_TRUNC, line, "first");
    run("first", 0.2);
    if (strcmp(mode, "reuse") == 0 || strcmp(mode, "rewrite") == 0) {
        write_map(strcmp(mode, "reuse") == 0 ? O_APPEND : O_TRUNC, line, "second");
        run("second", 0.4);
    }
    if (strcmp(mode, "late") == 0)
        write_map(O_TRUNC, "%lx 10 %s", "first");
    if (strcmp(mode, "killed") == 0)
        raise(SIGKILL);
    return 0;
}
