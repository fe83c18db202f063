/* Runs a command under a filter that kills for one system call.
 * Usage: deny_call NUMBER COMMAND [ARGS] */
#include <stdio.h>
#include <stdlib.h>

#include "filters.h"

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    if (forbid((int)strtol(argv[1], NULL, 10), SECCOMP_RET_KILL_PROCESS))
        execvp(argv[2], argv + 2);
    perror("deny_call");
    return 1;
}
