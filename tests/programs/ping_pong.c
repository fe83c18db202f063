/* Two processes on one processor that do little but switch. */
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

int main(void)
{
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    int there[2], back[2];
    CHECK(sched_setaffinity(0, sizeof here, &here) == 0 && pipe(there) == 0 && pipe(back) == 0);
    pid_t child = fork();
    char ball = 0;
    for (int i = 0; i < 100000; i++)
        CHECK(child ? write(there[1], &ball, 1) == 1 && read(back[0], &ball, 1) == 1
                    : read(there[0], &ball, 1) == 1 && write(back[1], &ball, 1) == 1);
    CHECK(!child || wait(NULL) == child);
    return 0;
}
