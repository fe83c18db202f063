#include "agent/identity.h"

#include <sys/stat.h>

#include "agent/arch.h"
#include "agent/kernel.h"
#include "base/sys.h"
#include "format/mpi.h"

uint64_t identity_start_ticks(const char *stat_path)
{
    enum {
        FIELDS_AFTER_NAME = 20
    };
    char text[1024];
    sys_read_text(stat_path, text, sizeof text);
    const char *at = strrchr(text, ')');
    for (int field = 0; at && field < FIELDS_AFTER_NAME; field++)
        at = strchr(at + 1, ' ');
    if (!at)
        return 0;
    at++;
    return fixed_text_parse(&at, 10);
}

static uint64_t read_time_offset(void)
{
    char text[128];
    sys_read_text("/proc/self/timens_offsets", text, sizeof text);
    const char *at = text + strcspn(text, "-0123456789"); // the monotonic clock comes first
    bool negative = *at == '-';
    at += negative;
    uint64_t seconds = fixed_text_parse(&at, 10);
    at += strspn(at, " ");
    return (negative ? -seconds : seconds) * NS_PER_SECOND + fixed_text_parse(&at, 10);
}

static void read_boot_id(struct host *host)
{
    if (!*host->boot_id)
        sys_read_text("/proc/sys/kernel/random/boot_id", host->boot_id, sizeof host->boot_id);
}

uint64_t identity_clock(void)
{
    struct host host = {0};
    read_boot_id(&host);
    SYS(SYS_uname, &host.names);
    return clock_key(*host.boot_id ? host.boot_id : host.names.nodename, read_time_offset());
}

void identity_set_rank(struct record_image *image, struct rank rank)
{
    image->rank = rank.variable ? rank.number + 1 : 0;
    image->ranks = rank.size;
}

struct record_image identity_of_host(struct host *host, const struct settings *settings)
{
    read_boot_id(host);
    SYS(SYS_uname, &host->names);
    struct stat pid_namespace = {0};
    sys_stat(AT_FDCWD, "/proc/self/ns/pid", &pid_namespace, 0);
    return (struct record_image){.job = bytes_of(settings->job),
                                 .host = bytes_of(host->names.nodename),
                                 .boot_id = bytes_of(host->boot_id),
                                 .kernel = bytes_of(host->names.release),
                                 .machine = ARCH_ELF_MACHINE,
                                 .address_bits = CHAR_BIT * sizeof(void *),
                                 .pid_namespace = pid_namespace.st_ino,
                                 .time_offset = read_time_offset(),
                                 .time = sys_clock(CLOCK_MONOTONIC),
                                 .real_time = sys_clock(CLOCK_REALTIME),
                                 .tick = kernel_tick(),
                                 .rate = settings->rate};
}
