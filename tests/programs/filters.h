/* Builds and installs seccomp filters. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define STATEMENT(...) ((struct sock_filter)BPF_STMT(__VA_ARGS__))
#define LOAD(field) STATEMENT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(verdict) STATEMENT(BPF_RET | BPF_K, verdict)
#define SKIP_UNLESS(value, count) \
    ((struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count))

/* Without flags it goes through prctl, and with any through syscall(), as libseccomp does. */
static inline int install_code(struct sock_filter *code, size_t length, unsigned flags)
{
    struct sock_fprog filter = {(unsigned short)length, code};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           (flags ? syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter)
                  : prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) == 0;
}

/* `calls` ends with -1. */
static inline int install_list(const int *calls, unsigned listed, unsigned others, unsigned flags)
{
    struct sock_filter code[128] = {LOAD(nr)};
    size_t length = 1;
    for (; *calls >= 0; calls++) {
        code[length++] = SKIP_UNLESS(*calls, 1);
        code[length++] = RETURN(listed);
    }
    code[length++] = RETURN(others);
    return install_code(code, length, flags);
}

static inline int forbid(int call, unsigned verdict)
{
    return install_list((int[]){call, -1}, verdict, SECCOMP_RET_ALLOW, 0);
}
