// Fuzzes the loading of an experiment, and every view and format of what was loaded.
// The input is a byte that tells what to repair and whether to filter, a byte that picks the view,
// and then data files.
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/chunk.h"
#include "format/experiment.h"
#include "fuzz.h"
#include "output/folded.h"
#include "output/pgomp.h"
#include "output/render.h"
#include "profile/load.h"
#include "profile/selection.h"
#include "views/view.h"

enum {
    MAX_FILES = 4
};

enum repair {
    REPAIR_HEADERS = 1,
    REPAIR_SEALS = 2,
    OPEN_CHUNKS = 4,
    WITH_FILTER = 8,
};

static char *directory, *files[MAX_FILES];
static FILE *nowhere;

static void remove_experiment(void)
{
    SCOPED_FREE char *data = string_format("%s/" EXPERIMENT_DATA, directory);
    SCOPED_FREE char *marker = string_format("%s/" EXPERIMENT_MARKER, directory);
    for (int i = 0; i < MAX_FILES; i++)
        unlink(files[i]);
    unlink(marker);
    rmdir(data);
    rmdir(directory);
}

static void create_experiment(void)
{
    directory = string_format("%s/sonde-fuzz-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    nowhere = fopen("/dev/null", "w");
    REQUIRE(nowhere && mkdtemp(directory) && experiment_mark(directory) == 0);
    for (int i = 0; i < MAX_FILES; i++)
        files[i] = string_format("%s/" EXPERIMENT_DATA "/%d" DATA_FILE_SUFFIX, directory, i);
    atexit(remove_experiment);
}

// Without this the checksums would keep every change from the records' parsers.
static void repair_chunks(uint8_t *bytes, size_t size, unsigned repairs)
{
    for (size_t at = 0; at + sizeof(struct chunk_header) <= size; at += CHUNK_ALIGNMENT) {
        struct chunk_header *header = (struct chunk_header *)(bytes + at);
        if (header->magic != CHUNK_MAGIC)
            continue;
        if (repairs & REPAIR_HEADERS)
            header->header_checksum = chunk_header_checksum(header);
        if (repairs & OPEN_CHUNKS)
            header->seal = 0;
        else if (repairs & REPAIR_SEALS && header->committed <= size - at - sizeof *header)
            header->seal = chunk_seal(header + 1, header->committed);
    }
}

static void write_file(const char *path, struct cursor content, unsigned repairs)
{
    size_t size = cursor_left(&content);
    unlink(path); // truncating a file would make some file systems write it out
    if (!size)
        return;
    SCOPED_FREE uint8_t *bytes = copy_of(content);
    repair_chunks(bytes, size, repairs);
    FILE *file = fopen(path, "w");
    REQUIRE(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

static void show(const struct profile *profile, unsigned choice)
{
    size_t count = 0;
    while (views[count])
        count++;
    struct query query = {.bottom_up = choice & 1, .for_people = choice & 2, .limit = choice & 4};
    SCOPED(table) table = {0};
    struct error *error = view_run(views[choice / 8 % MAX(count, 1)], profile, &query, &table);
    if (!error && query.for_people) {
        render_text(nowhere, &table, (struct terminal){.width = 40 + choice});
    } else if (!error) {
        render_csv(nowhere, &table);
        render_json(nowhere, &table);
    }
    error_destroy(error);
    folded_write(nowhere, profile, METRIC_CPU);
    pgomp_write_trace(nowhere, profile);
    pgomp_write_aggregate(nowhere, profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!directory)
        create_experiment();
    struct cursor input = cursor_over(data, size);
    unsigned repairs = cursor_byte(&input), choice = cursor_byte(&input);
    for (int i = 0; i < MAX_FILES; i++)
        write_file(files[i], take_part(&input), repairs);

    SCOPED(profile) *profile = profile_create();
    profile->sync.keeps_calls = true;
    if (repairs & WITH_FILTER) {
        profile->filter.kinds = 1U << FILTER_TIME;
        *VECTOR_ADD(&profile->filter.conditions) =
            (struct condition){FILTER_TIME, "A:B", .start = choice << 16};
        *VECTOR_ADD(&profile->filter.ranges[FILTER_TIME].each) =
            (struct range){choice << 16, choice << 22};
    }
    struct error *error = profile_load(profile, &directory, 1);
    if (!error) {
        // The machine's binaries are no part of the input, and would take most of the time.
        VECTOR_EACH(module, &profile->modules) {
            module->path = directory;
            module->id.size = 0;
        }
        selection_name_and_apply(profile, ~0U);
        show(profile, choice);
    }
    error_destroy(error);
    return 0;
}
