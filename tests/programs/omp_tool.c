/* Another tool for LLVM's runtime, which says when it is started. */
#include <stdio.h>

static int initialize(void)
{
    puts("the tool runs");
    return 1;
}

static void finalize(void)
{
}

void *ompt_start_tool(void)
{
    static void *tool[3] = {initialize, finalize};
    return tool;
}
