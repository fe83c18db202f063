#include "cli/view/routes.h"

const struct route *routes_find(const char *name)
{
    static const struct route *const routes[] = {&route_info,     &route_tree,   &route_flat,
                                                 &route_timeline, &route_trace,  &route_table,
                                                 &route_listing,  &route_matrix, &route_spread};
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (strcmp(routes[i]->name, name) == 0)
            return routes[i];
    return NULL;
}

static struct error *check_parameters(const struct route *route,
                                      const struct parameters *parameters)
{
    SCOPED(map) seen = {0};
    VECTOR_EACH(parameter, &parameters->each) {
        SCOPED_FREE char *word = string_format(" %s ", parameter->name);
        if (!choice_takes(parameter->name) &&
            (strchr(parameter->name, ' ') || !strstr(route->parameters, word)))
            return error_usage("'%s' has no parameter '%s'; it takes%sand a selection", route->name,
                               parameter->name, route->parameters);
        uint32_t fresh = (uint32_t)seen.count;
        if (map_intern_string(&seen, parameter->name, fresh) != fresh)
            return error_usage("'%s' is given twice; give it once", parameter->name);
    }
    return NULL;
}

struct error *routes_answer(const struct route *route, struct workspace *workspace,
                            const struct parameters *parameters, FILE *stream)
{
    TRY(check_parameters(route, parameters));
    SCOPED(choice) choice = {0};
    TRY(choice_read(parameters, workspace_runs(workspace), &choice));
    struct reply reply = {stream};
    TRY(route->answer(&(struct question){workspace, parameters, &choice, &reply}));
    reply_end(&reply);
    return NULL;
}

bool question_has_flag(const struct question *question, const char *name)
{
    const char *value = parameters_find(question->parameters, name);
    return value && strcmp(value, "0") != 0;
}
