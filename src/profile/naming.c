#include "profile/naming.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/parallel.h"
#include "base/sys.h"
#include "profile/construct_names.h"
#include "profile/directives.h"
#include "profile/kernel.h"
#include "profile/module_search.h"
#include "profile/namesakes.h"
#include "profile/open_modules.h"

// The sites inside one that was recorded, outermost first.
struct chain {
    uint32_t first, count;
    bool is_left_out;
};

static void name_module(void *searches, size_t index)
{
    module_search_places((struct module_search *)searches + index);
}

// A hash of the code does not change when only a name or a line does.
static bool may_have_new_names(const struct profile *profile, const struct module *module)
{
    struct stat status;
    char copy[PATH_MAX];
    return module->id.from_content && !profile_find_copy(profile, module, NULL, copy) &&
           profile->facts.started && stat(module->path, &status) == 0 &&
           sys_nanoseconds(status.st_mtim) > profile->facts.started;
}

static void adopt(struct profile *profile, const struct module_frames *found, struct chain *chains)
{
    VECTOR_EACH(place, &found->places) {
        const struct site *frames = &found->frames.items[place->first];
        profile->sites.items[place->site] = frames[0];
        chains[place->site] = (struct chain){(uint32_t)profile->sites.count, place->count - 1};
        for (uint32_t i = 1; i < place->count; i++)
            *VECTOR_ADD(&profile->sites) = frames[i];
    }
}

// Puts the inner frames below each node, and its costs and callees below those.
static void expand_nodes(struct profile *profile, const struct chain *chains)
{
    size_t count = profile->nodes.count;
    SCOPED_FREE struct node *old = profile->nodes.items;
    SCOPED_FREE uint32_t *innermost = NEW_ARRAY(uint32_t, count);
    memset(&profile->nodes, 0, sizeof profile->nodes);
    map_drop(&profile->node_index);
    *VECTOR_ADD(&profile->nodes) = old[NODE_ROOT];
    for (size_t i = NODE_ROOT + 1; i < count; i++) {
        const struct chain *chain = &chains[old[i].site];
        uint32_t parent = innermost[old[i].parent];
        // Only a named frame can be inlined or the kernel's, and yet have no caller to be charged.
        uint32_t module = profile->sites.items[old[i].site].module;
        bool is_left_out = chain->is_left_out &&
                           (parent != NODE_ROOT || profile_module_is_folded(profile, module));
        innermost[i] = is_left_out ? parent : profile_node(profile, parent, old[i].site);
        for (uint32_t site = chain->first; site < chain->first + chain->count; site++) {
            *VECTOR_ADD(&profile->nodes) = (struct node){innermost[i], site};
            innermost[i] = (uint32_t)profile->nodes.count - 1;
        }
    }
    VECTOR_EACH(cost, &profile->costs)
        cost->node = innermost[cost->node];
    VECTOR_EACH(hit, &profile->hits)
        hit->node = innermost[hit->node];
    instants_renumber(&profile->mpi.instants, innermost, count);
}

static void place_constructs(struct profile *profile, const struct chain *chains)
{
    const struct site *sites = profile->sites.items;
    VECTOR_EACH(construct, &profile->sync.sites) {
        uint32_t site = construct->site == NONE ? SITE_UNKNOWN : construct->site;
        VECTOR(const struct site *) frames = {0};
        *VECTOR_ADD(&frames) = &sites[site];
        for (uint32_t i = 0; i < chains[site].count; i++)
            *VECTOR_ADD(&frames) = &sites[chains[site].first + i];
        construct_names_place(profile, construct, frames.items, frames.count,
                              construct->body == NONE ? NULL : &sites[construct->body]);
        VECTOR_FREE(&frames);
    }
    construct_names_warn(profile);
}

// As every view with names does, but without opening a module.
static void leave_out_nameless_kernel(struct profile *profile)
{
    kernel_name_sites(profile);
    SCOPED_FREE struct chain *chains = NEW_ARRAY(struct chain, profile->sites.count);
    bool has_any = false;
    for (size_t i = SPECIAL_SITES; i < profile->sites.count; i++) {
        const struct site *site = &profile->sites.items[i];
        has_any |= chains[i].is_left_out = kernel_has_site(profile, site) && site->function == NONE;
    }
    if (has_any)
        expand_nodes(profile, chains);
}

void profile_name_sites(struct profile *profile, unsigned naming)
{
    if (naming == NAMING_KERNEL) {
        leave_out_nameless_kernel(profile);
        return;
    }
    if (!(naming & ~(unsigned)(NAMING_REPLAY | NAMING_INSTANTS)))
        return;
    size_t recorded = profile->sites.count;
    size_t count = profile->modules.count;
    SCOPED_FREE struct module_search *searches = NEW_ARRAY(struct module_search, count);
    for (uint32_t i = 0; i < count; i++)
        searches[i] = (struct module_search){profile, i, naming % NAMING_KERNEL};
    for (uint32_t i = SPECIAL_SITES; i < recorded; i++) {
        const struct site *site = &profile->sites.items[i];
        if (profile_module_has_file(profile, site->module))
            *VECTOR_ADD(&searches[site->module].found.places) = (struct place){site->address, i};
    }
    parallel_for(count, name_module, searches);
    SCOPED_FREE struct chain *chains = NEW_ARRAY(struct chain, recorded);
    for (struct module_search *search = searches; search < searches + count; search++) {
        const struct module *module = &profile->modules.items[search->module];
        module_search_report(search);
        adopt(profile, &search->found, chains);
        if (!search->problem && search->found.places.count && may_have_new_names(profile, module))
            profile_warn(profile,
                         "%s was written after the recording began; its code looks the same, but "
                         "its names and lines may not be; link with --build-id to be sure",
                         module->path);
        module_frames_drop(&search->found);
    }
    named_frames_name_sites(profile, naming);
    if (naming & NAMING_KERNEL)
        kernel_name_sites(profile);
    construct_names_of_frames(profile, naming & NAMING_CONSTRUCTS);
    for (size_t i = SPECIAL_SITES; i < recorded; i++) {
        struct site *site = &profile->sites.items[i];
        chains[i].is_left_out = site->function == NONE;
        site->function = chains[i].is_left_out ? SITE_UNKNOWN : site->function;
    }
    if (profile->sites.count > recorded || profile->kernel.module != NONE ||
        profile->sync.module != NONE || profile->named.each.count)
        expand_nodes(profile, chains);
    place_constructs(profile, chains);
    VECTOR_EACH(wait, &profile->mpi.waits)
        wait->cause_function =
            wait->cause_site == NONE ? NONE : profile->sites.items[wait->cause_site].function;
    VECTOR_EACH(wait, &profile->mpi.pooled_waits)
        wait->cause_function =
            wait->cause_site == NONE ? NONE : profile->sites.items[wait->cause_site].function;
    if (naming & (NAMING_CONSTRUCTS | NAMING_CALLS | NAMING_DIRECTIVES))
        directives_find(profile);
    namesakes_qualify(profile);
}
