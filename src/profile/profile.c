#include "profile/profile.h"

#include "base/choices.h"
#include "base/hash.h"
#include "base/text.h"
#include "binary/cuda/cubin.h"

struct profile *profile_create(void)
{
    static const char *const special_names[SPECIAL_SITES] = {"<partial>", "<unsampled>", "<sonde>",
                                                             "<unknown code>", "<signal handler>"};
    struct profile *profile = NEW(struct profile);
    profile_metric(profile, "cpu", true);
    profile_metric(profile, "kernel", true);
    *VECTOR_ADD(&profile->nodes) = (struct node){NONE, NONE};
    for (uint32_t i = 0; i < SPECIAL_SITES; i++) {
        *VECTOR_ADD(&profile->sites) = (struct site){.module = NONE, .function = i};
        *VECTOR_ADD(&profile->functions) =
            (struct function){.name = special_names[i], .module = NONE};
    }
    profile->kernel.module = profile->sync.module = profile->mpi.module = NONE;
    profile->facts.ended = profile->facts.finished = true;
    return profile;
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    VECTOR_EACH(module, &profile->modules) {
        arena_deinit(&module->names);
        VECTOR_FREE(&module->other_paths);
    }
    arena_deinit(&profile->arena);
    mapped_file_drop(&profile->inspected);
    VECTOR_FREE(&profile->experiments);
    VECTOR_FREE(&profile->metrics);
    VECTOR_FREE(&profile->modules);
    VECTOR_FREE(&profile->sites);
    VECTOR_FREE(&profile->functions);
    VECTOR_FREE(&profile->loops);
    VECTOR_FREE(&profile->nodes);
    VECTOR_FREE(&profile->costs);
    VECTOR_FREE(&profile->hits);
    tape_destroy(profile->tape);
    VECTOR_EACH(run, &profile->runs) {
        VECTOR_FREE(&run->before);
        VECTOR_FREE(&run->measured);
    }
    VECTOR_FREE(&profile->runs);
    VECTOR_FREE(&profile->processes);
    VECTOR_FREE(&profile->threads);
    VECTOR_FREE(&profile->marks);
    VECTOR_FREE(&profile->warnings);
    VECTOR_FREE(&profile->sources.maps);
    VECTOR_FREE(&profile->sources.directories);
    filter_drop(&profile->filter);
    VECTOR_FREE(&profile->definitions);
    kernel_symbols_drop(&profile->kernel.symbols);
    map_drop(&profile->kernel.boots);
    VECTOR_FREE(&profile->kernel.boot_keys);
    named_frames_drop(&profile->named);
    if (profile->details)
        details_drop(profile->details);
    free(profile->details);
    map_drop(&profile->sync.index);
    VECTOR_FREE(&profile->sync.sites);
    VECTOR_FREE(&profile->sync.encounters);
    VECTOR_FREE(&profile->sync.calls);
    mpi_data_drop(&profile->mpi);
    map_drop(&profile->module_index);
    map_drop(&profile->site_index);
    map_drop(&profile->node_index);
    map_drop(&profile->warning_index);
    free(profile);
}

static void add_path(struct profile *profile, struct module *module, const char *path)
{
    enum {
        MAX_OTHER_PATHS = 16
    };
    if (module->other_paths.count == MAX_OTHER_PATHS || strcmp(module->path, path) == 0)
        return;
    VECTOR_EACH(other, &module->other_paths)
        if (strcmp(*other, path) == 0)
            return;
    *VECTOR_ADD(&module->other_paths) = arena_string(&profile->arena, path);
}

static uint32_t intern_module(struct profile *profile, const char *name, const char *path,
                              const struct module_id *id, bool is_named)
{
    // One build under two names stays two modules, since users know it by its name.
    uint32_t index = map_intern(&profile->module_index, XXH32(name, strlen(name), is_named),
                                XXH3_64bits(id->bytes, id->size), (uint32_t)profile->modules.count);
    if (index == profile->modules.count)
        *VECTOR_ADD(&profile->modules) =
            (struct module){.name = arena_string(&profile->arena, name),
                            .path = arena_string(&profile->arena, path),
                            .id = *id,
                            .is_named = is_named};
    add_path(profile, &profile->modules.items[index], path);
    return index;
}

uint32_t profile_module(struct profile *profile, const char *name, const char *path,
                        const struct module_id *id)
{
    return intern_module(profile, name, path, id, false);
}

uint32_t profile_named_module(struct profile *profile, const char *name, const char *path,
                              const struct module_id *id)
{
    return intern_module(profile, name, path, id, true);
}

uint32_t profile_metric_named(const struct profile *profile, const char *name)
{
    VECTOR_EACH(metric, &profile->metrics)
        if (strcmp(metric->name, name) == 0)
            return (uint32_t)(metric - profile->metrics.items);
    return NONE;
}

uint32_t profile_metric(struct profile *profile, const char *name, bool is_time)
{
    uint32_t known = profile_metric_named(profile, name);
    if (known != NONE)
        return known;
    *VECTOR_ADD(&profile->metrics) = (struct metric){
        .name = arena_string(&profile->arena, name), .is_time = is_time, .is_known = is_time};
    return (uint32_t)profile->metrics.count - 1;
}

uint32_t profile_site(struct profile *profile, uint32_t module, uint64_t address)
{
    uint32_t index =
        map_intern(&profile->site_index, module, address, (uint32_t)profile->sites.count);
    if (index == profile->sites.count)
        *VECTOR_ADD(&profile->sites) =
            (struct site){.module = module, .address = address, .function = NONE};
    return index;
}

uint32_t profile_node(struct profile *profile, uint32_t parent, uint32_t site)
{
    uint32_t index = map_intern(&profile->node_index, parent, site, (uint32_t)profile->nodes.count);
    if (index == profile->nodes.count)
        *VECTOR_ADD(&profile->nodes) = (struct node){parent, site};
    return index;
}

void profile_warn(struct profile *profile, const char *format, ...)
{
    SCOPED(text) text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&text, format, arguments);
    va_end(arguments);
    uint32_t fresh = (uint32_t)profile->warnings.count;
    if (map_intern_string(&profile->warning_index, text_string(&text), fresh) == fresh)
        *VECTOR_ADD(&profile->warnings) = arena_string(&profile->arena, text_string(&text));
}

void profile_warn_of_filter(struct profile *profile, enum filter_kind kind, const char *value,
                            const char *format, ...)
{
    SCOPED(text) text = {0};
    text_add_shell_word(&text, value);
    text_add(&text, " matches nothing; ");
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&text, format, arguments);
    va_end(arguments);
    profile_warn(profile, "%s %s", filter_names[kind], text.chars);
    profile->filter.has_warned |= kind != FILTER_IGNORE; // which then explains no empty profile
}

uint64_t profile_total(const struct profile *profile, uint32_t metric)
{
    uint64_t total = 0;
    VECTOR_EACH(cost, &profile->costs)
        total += cost->metric == metric ? cost->weight : 0;
    return total;
}

uint64_t profile_special_total(const struct profile *profile, uint32_t site)
{
    uint32_t node = map_find(&profile->node_index, NODE_ROOT, site);
    uint64_t total = 0;
    VECTOR_EACH(cost, &profile->costs)
        total += cost->node == node && cost->metric == METRIC_CPU ? cost->weight : 0;
    return total;
}

const char *profile_module_architecture(const struct profile *profile, uint32_t module)
{
    const struct cubin *cubin = module == NONE ? NULL : profile->modules.items[module].cubin;
    return cubin ? cubin->architecture : profile->host_architecture;
}

const char *profile_module_name(const struct profile *profile, uint32_t module)
{
    return module == NONE ? NULL : profile->modules.items[module].name;
}

uint32_t profile_default_metric(const struct profile *profile)
{
    for (uint32_t i = 0; profile->facts.imported && i < profile->metrics.count; i++)
        if (profile->metrics.items[i].is_known)
            return i;
    return METRIC_CPU;
}

struct error *profile_find_metric(const struct profile *profile, const char *name, uint32_t *metric)
{
    SCOPED(choices) names = {0};
    VECTOR_EACH(each, &profile->metrics)
        choices_add(&names, each->name);
    size_t index = profile_default_metric(profile);
    struct error *error =
        name ? choices_pick(names.names.items, names.names.count, "metric", name, &index) : NULL;
    *metric = (uint32_t)index;
    return error;
}
