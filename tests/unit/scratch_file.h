// A data file in an experiment of its own, for tests of the writer.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/writer.h"
#include "unit.h"

static inline void scratch_file_create(struct data_file *file, enum write_mode mode)
{
    char directory[] = "/tmp/sonde-unit-XXXXXX", data[sizeof directory + sizeof EXPERIMENT_DATA];
    assert_non_null(mkdtemp(directory));
    snprintf(data, sizeof data, "%s/" EXPERIMENT_DATA, directory);
    assert_int_equal(mkdir(data, 0700), 0);
    assert_int_equal(data_file_create(file, directory, mode), 0);
}

// Removes the file and its two directories.
static inline void scratch_file_remove(struct data_file *file)
{
    for (int level = 0; level < 3; level++) {
        assert_int_equal(remove(file->path), 0);
        *strrchr(file->path, '/') = '\0';
    }
}
