/* Each function calls one that may not return, and would jump back to its start if it did. */
#define TRY_AGAIN(name, callee)                                                        \
    __asm__(".type " #name ", @function\n" #name ": nop; call " #callee "; jmp " #name \
            "\n.size " #name ", . - " #name)

#include <stdlib.h>

__attribute__((noinline)) void die(void)
{
    exit(1);
}

TRY_AGAIN(after_abort, abort);
TRY_AGAIN(after_die, die);
TRY_AGAIN(after_random, random);

int main(void)
{
    return 0;
}
