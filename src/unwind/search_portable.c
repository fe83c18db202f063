#include "unwind/search.h"

#include "base/hash.h"

enum {
    MAX_INSTRUCTIONS = 12000
};

void search_init(struct search *search, const struct code_module *module)
{
    search->module = module;
    search->budget = MAX_INSTRUCTIONS;
}

void search_start(struct search *search, uint64_t address)
{
    search->route.address = address;
    values_init(&search->route.values);
    search->steps.flow = FLOW_ON;
    search->steps.next = address;
    search->waiting_count = search->visited_count = 0;
    search->has_lost_routes = false;
    memset(search->visited, 0, sizeof search->visited);
}

static bool is_new_target(struct search *search, uint64_t target)
{
    uint32_t key = (uint32_t)target | 1;
    size_t place = (size_t)(key * HASH_GOLDEN >> (64 - VISITED_BITS));
    for (; search->visited[place]; place = (place + 1) % VISITED_SIZE)
        if (search->visited[place] == key)
            return false;
    search->has_lost_routes |= search->visited_count == VISITED_SIZE * 3 / 4;
    if (search->visited_count == VISITED_SIZE * 3 / 4)
        return false;
    search->visited[place] = key;
    search->visited_count++;
    return true;
}

static void keep_for_later(struct search *search, uint64_t target)
{
    // A later branch may lead there too, when there is room again.
    search->has_lost_routes |= search->waiting_count == MAX_WAITING;
    if (search->waiting_count < MAX_WAITING && is_new_target(search, target)) {
        search->waiting[search->waiting_count] = search->route;
        search->waiting[search->waiting_count++].address = target;
    }
}

bool search_advance(struct search *search)
{
    const struct steps *steps = &search->steps;
    if (steps->flow == FLOW_BRANCH)
        keep_for_later(search, steps->target);
    if (steps->flow <= FLOW_BRANCH)
        search->route.address = steps->next;
    else if (steps->flow == FLOW_JUMP && is_new_target(search, steps->target))
        search->route.address = steps->target;
    else if (search->waiting_count)
        search->route = search->waiting[--search->waiting_count];
    else
        return false;
    search->has_lost_routes |= !search->budget;
    return search->budget && search->budget--;
}

void search_execute(struct search *search)
{
    steps_decode(search->module, search->route.address, &search->steps);
    values_apply(&search->route.values, &search->steps);
}

// The register that a jump returns to its caller by, or REGISTER_COUNT.
static unsigned find_return(const struct steps *steps, const struct values *values)
{
    if (steps->flow == FLOW_RETURN ||
        (steps->flow == FLOW_INDIRECT &&
         term_is_first(values->registers[steps->through], REGISTER_LINK)))
        return steps->through;
    // A table of jumps has no reason to fetch the return address first.
    bool is_fetched = values->registers[REGISTER_LINK].kind == TERM_LOADED;
    return steps->flow == FLOW_TAIL || (steps->flow == FLOW_INDIRECT && is_fetched)
               ? REGISTER_LINK
               : REGISTER_COUNT;
}

bool search_for_return(struct search *search, uint64_t address, bool follows_call,
                       struct recipe *recipe)
{
    struct values *values = &search->route.values;
    search_start(search, address);
    if (follows_call)
        values->registers[REGISTER_LINK] = (struct term){TERM_UNKNOWN};
    while (search_advance(search)) {
        search_execute(search);
        unsigned through = find_return(&search->steps, values);
        if (through < REGISTER_COUNT && values_recipe_at_return(values, through, recipe))
            return true;
    }
    return false;
}
