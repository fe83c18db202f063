/* A library with thread-local data, which the loader allocates at its first use in each thread. */
static __thread char data[4096];

int touch(void)
{
    return ++data[100];
}
