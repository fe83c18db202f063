// Fuzzes the readers of `sonde import`. What they accept must load with the same totals, and come
// through a view and the exports. The input is a byte that picks the unit and the view, and a file.
#include <ftw.h>
#include <sys/param.h>

#include "format/experiment.h"
#include "fuzz.h"
#include "import/folded_reader.h"
#include "import/input.h"
#include "import/pprof_reader.h"
#include "import/store.h"
#include "output/callgrind.h"
#include "output/pprof.h"
#include "output/speedscope.h"
#include "profile/load.h"
#include "profile/selection.h"
#include "views/view.h"

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

static struct error *read_input(struct imported *imported, struct input *input, unsigned choice)
{
    static const struct folded_unit units[] = {{{"cpu", .is_time = true}, 1000},
                                               {{"cpu", .is_time = true, .has_samples = true}, 1e7},
                                               {{"samples", .has_samples = true}, 1}};
    TRY(input_decode(input, imported->name));
    TRY(input_is_binary(input)
            ? pprof_read(imported, input->bytes)
            : folded_read(imported, input->bytes, units[choice % COUNT_OF(units)]));
    return imported_check(imported);
}

static void require_totals(const struct profile *profile, const struct imported *imported)
{
    VECTOR_EACH(metric, &imported->metrics) {
        uint32_t index;
        REQUIRE(!profile_find_metric(profile, metric->name, &index));
        REQUIRE(profile_total(profile, index) == metric->total);
    }
}

static void export_all(const struct profile *profile)
{
    SCOPED_FREE char *bytes = NULL;
    size_t size;
    FILE *stream = open_memstream(&bytes, &size);
    uint32_t metric = profile_default_metric(profile);
    pprof_write(stream, profile, metric);
    fflush(stream);
    SCOPED(input) input = {cursor_over(bytes, size)};
    REQUIRE(!input_decode(&input, "export") && input_is_binary(&input));
    callgrind_write(stream, profile, metric);
    speedscope_write(stream, profile, metric);
    fclose(stream);
}

static void load_and_show(char *directory, const struct imported *imported, unsigned choice)
{
    SCOPED(profile) *profile = profile_create();
    profile->sources.is_withheld = true; // the machine's files are no part of the input
    REQUIRE(!profile_load(profile, &directory, 1));
    VECTOR_EACH(warning, &profile->warnings)
        REQUIRE(!strstr(*warning, "is damaged"));
    selection_name_and_apply(profile, choice & 1 ? ~0U : NAMING_FUNCTIONS);
    require_totals(profile, imported);
    size_t count = 0;
    while (views[count])
        count++;
    SCOPED(table) table = {0};
    error_destroy(view_run(views[choice / 4 % MAX(count, 1)], profile,
                           &(struct query){.for_people = choice & 2}, &table));
    export_all(profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor bytes = cursor_over(data, size);
    unsigned choice = cursor_byte(&bytes);
    SCOPED(input) input = {bytes};
    SCOPED(imported) imported = imported_create("input");
    struct error *error = read_input(&imported, &input, choice);
    if (!error) {
        SCOPED_FREE char *directory =
            string_format("%s/sonde-fuzz-XXXXXX", getenv("TMPDIR") ?: "/tmp");
        REQUIRE(mkdtemp(directory) && experiment_mark(directory) == 0);
        REQUIRE(imported_store(&imported, directory) == 0);
        load_and_show(directory, &imported, choice);
        REQUIRE(nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS) == 0);
    }
    error_destroy(error);
    return 0;
}
