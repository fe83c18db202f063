// How the machine has spent its time.
#pragma once

#include <stdint.h>

// Of all processors since the boot, in the units of /proc/stat.
struct machine_times {
    uint64_t busy;   // in threads
    uint64_t stolen; // by a hypervisor and by interrupts, which no thread's clock need show
};

struct machine_times machine_times_read(void);
