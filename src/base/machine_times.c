#include "base/machine_times.h"

#include <string.h>

#include "base/fixed_text.h"
#include "base/sys.h"

struct machine_times machine_times_read(void)
{
    enum {
        USER,
        NICE,
        SYSTEM,
        IDLE,
        WAITING,
        INTERRUPTS,
        SOFT_INTERRUPTS,
        STOLEN,
        FIELDS
    };
    char line[256];
    sys_read_text("/proc/stat", line, sizeof line);
    uint64_t times[FIELDS];
    const char *at = line + strcspn(line, " ");
    for (int i = 0; i < FIELDS; i++) {
        at += strspn(at, " ");
        times[i] = fixed_text_parse(&at, 10);
    }
    return (struct machine_times){times[USER] + times[NICE] + times[SYSTEM],
                                  times[INTERRUPTS] + times[SOFT_INTERRUPTS] + times[STOLEN]};
}
