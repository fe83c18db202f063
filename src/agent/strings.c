// The agent's own string functions, hidden from the program. Otherwise it would call whichever
// come first in the process, and a sanitizer's must not be entered from a signal handler.
// The build keeps the compiler from turning these loops back into calls.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void *memmove(void *to, const void *from, size_t size)
{
    char *out = to;
    const char *in = from;
    if ((uintptr_t)out - (uintptr_t)in >= size)
        for (size_t i = 0; i < size; i++)
            out[i] = in[i];
    else
        while (size--)
            out[size] = in[size];
    return to;
}

void *memcpy(void *to, const void *from, size_t size)
{
    return memmove(to, from, size);
}

void *memset(void *to, int byte, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((char *)to)[i] = (char)byte;
    return to;
}

int memcmp(const void *left, const void *right, size_t size)
{
    const unsigned char *a = left, *b = right;
    for (size_t i = 0; i < size; i++)
        if (a[i] != b[i])
            return a[i] - b[i];
    return 0;
}

// Clang calls this where only equality counts.
int bcmp(const void *left, const void *right, size_t size)
{
    return memcmp(left, right, size);
}

void *memchr(const void *bytes, int byte, size_t size)
{
    for (const char *at = bytes; size--; at++)
        if (*at == (char)byte)
            return (void *)at;
    return NULL;
}

size_t strnlen(const char *string, size_t most)
{
    size_t length = 0;
    while (length < most && string[length])
        length++;
    return length;
}

size_t strlen(const char *string)
{
    return strnlen(string, SIZE_MAX);
}

int strncmp(const char *a, const char *b, size_t most)
{
    for (; most && *a && *a == *b; most--)
        a++, b++;
    return most ? (unsigned char)*a - (unsigned char)*b : 0;
}

int strcmp(const char *a, const char *b)
{
    return strncmp(a, b, SIZE_MAX);
}

char *strchr(const char *string, int c)
{
    while (*string && *string != (char)c)
        string++;
    return *string == (char)c ? (char *)string : NULL;
}

char *strrchr(const char *string, int c)
{
    for (size_t at = strlen(string) + 1; at--;)
        if (string[at] == (char)c)
            return (char *)string + at;
    return NULL;
}

static size_t span(const char *string, const char *set, bool inside)
{
    size_t length = 0;
    while (string[length] && (strchr(set, string[length]) != NULL) == inside)
        length++;
    return length;
}

size_t strspn(const char *string, const char *set)
{
    return span(string, set, true);
}

size_t strcspn(const char *string, const char *set)
{
    return span(string, set, false);
}

char *strstr(const char *string, const char *part)
{
    for (size_t length = strlen(part); strncmp(string, part, length) != 0;)
        if (!*string++)
            return NULL;
    return (char *)string;
}

char *strpbrk(const char *string, const char *set)
{
    string += strcspn(string, set);
    return *string ? (char *)string : NULL;
}
