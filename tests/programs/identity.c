/* Prints its word size and its effective user. */
#include <stdio.h>
#include <unistd.h>

int main(void)
{
    printf("truth bits %zu\ntruth user %u\n", 8 * sizeof(void *), geteuid());
    return 0;
}
