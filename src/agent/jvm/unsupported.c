// Takes the place of all of this folder on a processor whose Java frames are not known.
#include <errno.h>
#include <link.h>

#include "agent/agent.h"
#include "agent/jvm/jvm.h"
#include "agent/jvm/peek.h"
#include "agent/recording.h"
#include "agent/thread.h"
#include "base/gate.h"
#include "base/text.h"

_Atomic bool jvm_is_running;
THREAD_LOCAL volatile bool peek_is_open;

static void tell(void *unused)
{
    (void)unused;
    recording_notice(NOTICE_UNKNOWN_JVM, ENOTSUP);
}

static int is_jvm(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    return strcmp(string_base_name(object->dlpi_name), JVM_LIBRARY) == 0;
}

void jvm_note_load(void)
{
    if (!(agent_settings()->interception & INTERCEPT_NO_JAVA) && !gate_is_closed() &&
        recording_is_mine() && dl_iterate_phdr(is_jvm, NULL))
        thread_work_apart(tell, NULL);
}

void jvm_note_new_thread(const void *routine)
{
    (void)routine;
}

bool jvm_capture(struct stack *stack, const struct registers *registers)
{
    return stack_walk_on(stack, registers);
}

void jvm_write_name(struct thread *thread)
{
    (void)thread;
}

void jvm_after_fork(void)
{
}

bool peek_recover(int number, const siginfo_t *info, ucontext_t *context)
{
    (void)number;
    (void)info;
    (void)context;
    return false;
}
