/* A tool for LLVM's OpenMP runtime that asks to hear of every lock, and does nothing. */
#include "agent/sync/ompt.h"

static void ignore(union ompt_data *unused)
{
    (void)unused;
}

static int initialize(ompt_lookup *lookup, int device, union ompt_data *tool_data)
{
    (void)device, (void)tool_data;
    ompt_set_callback *set = lookup("ompt_set_callback");
    return set(OMPT_MUTEX_ACQUIRE, ignore) && set(OMPT_MUTEX_ACQUIRED, ignore) &&
           set(OMPT_MUTEX_RELEASED, ignore);
}

struct ompt_tool *ompt_start_tool(void)
{
    static struct ompt_tool tool = {initialize, ignore};
    return &tool;
}
