/* How long a program was ready to run and had no processor. Its wall time is off by up to that. */
#pragma once

#include <glob.h>
#include <stdio.h>

/* Summed over the threads that are alive. 0 where the kernel does not tell. */
static inline double queued_seconds(void)
{
    glob_t files;
    double sum = 0;
    if (glob("/proc/self/task/*/schedstat", 0, NULL, &files))
        return 0;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        FILE *file = fopen(files.gl_pathv[i], "r");
        double nanoseconds;
        if (file && fscanf(file, "%*s %lf", &nanoseconds) == 1)
            sum += nanoseconds / 1e9;
        if (file)
            fclose(file);
    }
    globfree(&files);
    return sum;
}
