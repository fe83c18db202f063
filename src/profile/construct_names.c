#include "profile/construct_names.h"

#include "base/text.h"
#include "profile/constructs.h"

void construct_names_of_frames(struct profile *profile, bool with_links)
{
    SCOPED(map) functions = {0};
    VECTOR_EACH(site, &profile->sites) {
        enum construct_role role = constructs_role_of(site->address);
        if (!constructs_has_site(profile, site) || (role == CONSTRUCT_BODY && !with_links))
            continue;
        const struct construct_site *construct =
            &profile->sync.sites.items[constructs_index_of(site)];
        enum construct kind = role == CONSTRUCT_JOIN ? CONSTRUCT_BARRIER : construct->construct;
        SCOPED_FREE char *name = kind != CONSTRUCT_MPI
                                     ? string_format("<omp %s>", construct_names[kind])
                                     : string_copy(*construct->call ? construct->call : "<mpi>");
        site->function = map_intern_string(&functions, name, (uint32_t)profile->functions.count);
        if (site->function == profile->functions.count)
            *VECTOR_ADD(&profile->functions) =
                (struct function){arena_string(&profile->arena, name), .module = site->module};
    }
}

// As where std::mutex calls the C library.
static bool is_in_system_header(const struct site *site)
{
    const char *file = site->source.file;
    return file && (string_starts_with(file, "/usr/include/") || strstr(file, "/include/c++/"));
}

void construct_names_place(struct profile *profile, struct construct_site *construct,
                           const struct site *const *frames, size_t count, const struct site *body)
{
    struct source_line in_loop = {0}; // a loop's frame has the line, and its function's has none
    for (; count > 1 &&
           (frames[count - 1]->kind == SITE_LOOP || is_in_system_header(frames[count - 1]));
         count--)
        if (!in_loop.line && !is_in_system_header(frames[count - 1]))
            in_loop = frames[count - 1]->source;
    const struct site *call = frames[count - 1];
    construct->function = call->function;
    construct->label = profile->functions.items[call->function].name;
    construct->source = call->source.line ? call->source : in_loop;
    // GCC gives the call the line of whatever precedes it, and the body that of the directive. The
    // body also names its holder where that has left by a jump that cannot be followed.
    const struct function *outlined = body ? &profile->functions.items[body->function] : NULL;
    const char *mark = outlined ? strstr(outlined->name, BODY_MARK) : NULL;
    if (!mark)
        return;
    construct->source = outlined->source.line ? outlined->source : construct->source;
    if (construct->is_indirect) {
        construct->function = body->function;
        construct->label =
            arena_copy(&profile->arena, outlined->name, (size_t)(mark - outlined->name));
    }
}

const char *construct_names_absence(const struct profile *profile)
{
    unsigned interception = profile->sync.interception;
    if (interception & INTERCEPT_NO_OMP)
        return "it was recorded with --no-omp; record without that";
    if (!(interception & INTERCEPT_OMP) && profile->facts.imported)
        return "an imported profile has only stacks; use 'sonde record'";
    if (!(interception & INTERCEPT_OMP))
        return "an earlier version of Sonde recorded it; record it again";
    if (profile->facts.samplers & 1 << SAMPLER_EXTERNAL)
        return "the external sampler, which serves static programs and --pid, only samples; link "
               "the program dynamically, and start it under Sonde";
    return NULL;
}

static bool is_of_runtime(const char *name)
{
    return string_starts_with(name, "gomp_") || string_starts_with(name, "GOMP_") ||
           string_starts_with(name, "__kmp");
}

static bool is_runtime_library(const char *name)
{
    return string_starts_with(name, "libgomp") || string_starts_with(name, "libomp.") ||
           string_starts_with(name, "libomp-") || string_starts_with(name, "libiomp");
}

static bool has_seen_constructs(const struct profile *profile)
{
    VECTOR_EACH(site, &profile->sync.sites)
        if (construct_is_omp(site->construct))
            return true;
    return false;
}

void construct_names_warn(struct profile *profile)
{
    const char *host = NULL;
    bool has_bodies = false;
    VECTOR_EACH(function, &profile->functions) {
        const char *module = profile_module_name(profile, function->module);
        has_bodies |= strstr(function->name, BODY_MARK) != NULL;
        if (module && is_of_runtime(function->name) && !is_runtime_library(module))
            host = module;
    }
    if (has_seen_constructs(profile) || !(host || has_bodies) || profile->sync.is_explained)
        return;
    const char *reason = construct_names_absence(profile);
    if (reason && !(host && profile->sync.interception & INTERCEPT_OMP)) {
        if (profile->sync.interception & INTERCEPT_OMP) // else the user has asked for that
            profile_warn(profile, "OpenMP's constructs were not seen: %s", reason);
    } else if (host) {
        profile_warn(profile,
                     "OpenMP's constructs were not seen: the runtime is linked statically into %s; "
                     "link it dynamically",
                     host);
    } else {
        profile_warn(profile,
                     "OpenMP's constructs were not seen: the runtime is unknown, is linked "
                     "statically or has its tool interface off (OMP_TOOL); use GCC's, LLVM's or "
                     "Intel's as a shared library");
    }
    profile->sync.is_explained = profile->sync.interception & INTERCEPT_OMP;
}
