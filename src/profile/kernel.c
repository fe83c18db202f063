#include "profile/kernel.h"

#include <inttypes.h>
#include <sys/param.h>

#include "agent/identity.h"
#include "format/system_calls.h"
#include "format/writer.h"

#define NAME "[kernel]"

// A site's address is a frame, whose space is the number of a boot, or one of these.
enum {
    NAMED_FRAMES = UINT16_MAX - 1,
    SYSTEM_CALLS = UINT16_MAX,
};

enum {
    // Reading the symbols takes tens of milliseconds, which is more than so short a run is worth.
    MIN_SAMPLES = 10
};

static uint64_t key_of(struct bytes boot_id)
{
    return XXH3_64bits(boot_id.chars, boot_id.size);
}

uint32_t kernel_number_boot(struct profile *profile, uint64_t key)
{
    struct kernel_code *kernel = &profile->kernel;
    uint32_t index = map_intern(&kernel->boots, 0, key, (uint32_t)kernel->boot_keys.count);
    if (index == kernel->boot_keys.count)
        *VECTOR_ADD(&kernel->boot_keys) = key;
    return MIN(index, NAMED_FRAMES - 1);
}

uint32_t kernel_add_boot(struct profile *profile, struct bytes boot_id)
{
    return kernel_number_boot(profile, key_of(boot_id));
}

static uint32_t site_in(struct profile *profile, uint64_t boot, uint64_t address)
{
    if (profile->kernel.module == NONE)
        profile->kernel.module = profile_module(profile, NAME, NAME, &(struct module_id){0});
    return profile_site(profile, profile->kernel.module, frame_make(boot, address));
}

uint32_t kernel_site(struct profile *profile, const struct record_image *image, uint64_t space,
                     uint64_t address)
{
    return site_in(profile,
                   space == FRAME_KERNEL ? kernel_add_boot(profile, image->boot_id) : SYSTEM_CALLS,
                   address);
}

uint32_t kernel_named_site(struct profile *profile, uint64_t hash)
{
    return site_in(profile, NAMED_FRAMES, hash);
}

void kernel_add_symbol(struct profile *profile, const struct record_kernel_symbol *record)
{
    uint64_t start = frame_make(kernel_add_boot(profile, record->boot_id), record->address);
    *VECTOR_ADD(&profile->kernel.symbols.list) =
        (struct kernel_symbol){start, start + MIN(record->size, UINT32_MAX),
                               arena_copy(&profile->arena, record->name.chars, record->name.size)};
}

// A frame keeps only the low bits, and in the kernel all others are set.
static uint64_t run_time_address(const struct site *site)
{
    return frame_make(UINT16_MAX, site->address);
}

// The running kernel's symbols, as far as the profile's sites need them.
struct running_kernel {
    struct host host;
    struct bytes boot_id;
    uint32_t boot;
    struct kernel_symbols symbols;
    struct arena arena;
};

static bool holds(const struct running_kernel *kernel, const struct profile *profile,
                  const struct site *site)
{
    return kernel_has_site(profile, site) && frame_space(site->address) == kernel->boot;
}

static void running_kernel_read(struct running_kernel *kernel, const struct profile *profile)
{
    kernel->boot_id = identity_of_host(&kernel->host, &(struct settings){0}).boot_id;
    kernel->boot = map_find(&profile->kernel.boots, 0, key_of(kernel->boot_id));
    uint64_t highest = 0;
    VECTOR_EACH(site, &profile->sites)
        if (holds(kernel, profile, site))
            highest = MAX(highest, run_time_address(site));
    if (highest && kernel->boot_id.size && kallsyms_has_addresses())
        kallsyms_read(&kernel->symbols, highest, &kernel->arena);
}

static const struct kernel_symbol *running_kernel_find(const struct running_kernel *kernel,
                                                       const struct profile *profile,
                                                       const struct site *site)
{
    return holds(kernel, profile, site)
               ? kernel_symbols_find(&kernel->symbols, run_time_address(site))
               : NULL;
}

static void running_kernel_drop(struct running_kernel *kernel)
{
    kernel_symbols_drop(&kernel->symbols);
    arena_deinit(&kernel->arena);
}

static const char *find_name(struct profile *profile, const struct running_kernel *running,
                             const struct site *site)
{
    if (frame_space(site->address) == SYSTEM_CALLS)
        return system_call_label(frame_address(site->address), &profile->arena);
    if (frame_space(site->address) == NAMED_FRAMES) {
        const struct named_frame *frame = named_frames_find(&profile->named, site->address);
        return frame ? frame->function : NULL;
    }
    const struct kernel_symbol *symbol =
        kernel_symbols_find(&profile->kernel.symbols, site->address);
    symbol = symbol ? symbol : running_kernel_find(running, profile, site);
    return symbol ? symbol->name : NULL;
}

void kernel_name_sites(struct profile *profile)
{
    if (profile->kernel.module == NONE)
        return;
    kernel_symbols_sort(&profile->kernel.symbols);
    SCOPED(running_kernel) running = {0};
    if (!profile->facts.ended) // so the copy is still to be made
        running_kernel_read(&running, profile);
    SCOPED(map) functions = {0};
    VECTOR_EACH(site, &profile->sites) {
        const char *name =
            kernel_has_site(profile, site) ? find_name(profile, &running, site) : NULL;
        if (!name)
            continue;
        site->function = map_intern_string(&functions, name, (uint32_t)profile->functions.count);
        if (site->function == profile->functions.count)
            *VECTOR_ADD(&profile->functions) = (struct function){
                .name = arena_string(&profile->arena, name), .module = site->module};
    }
}

void kernel_keep_symbols(const struct profile *profile)
{
    if (profile->kernel.module == NONE ||
        profile->metrics.items[METRIC_KERNEL].samples < MIN_SAMPLES)
        return;
    SCOPED(running_kernel) running = {0};
    running_kernel_read(&running, profile);
    struct data_file file = {0};
    if (!running.symbols.list.count ||
        data_file_create(&file, profile->experiments.items[0], WRITE_BUFFERED))
        return;
    struct stream stream;
    stream_init(&stream, &file, STREAM_PROCESS, 0);
    SCOPED(map) written = {0};
    VECTOR_EACH(site, &profile->sites) {
        const struct kernel_symbol *symbol = running_kernel_find(&running, profile, site);
        uint32_t fresh = (uint32_t)written.count;
        if (!symbol || map_intern(&written, 0, symbol->start, fresh) != fresh)
            continue;
        struct record_kernel_symbol record = {running.boot_id, frame_address(symbol->start),
                                              symbol->end - symbol->start, bytes_of(symbol->name)};
        stream_write(&stream, RECORD_KERNEL_SYMBOL, &record, sys_clock(CLOCK_MONOTONIC));
    }
    stream_seal(&stream);
    data_file_settle(&file);
    data_file_drop(&file);
}
