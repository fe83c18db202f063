// Finds an event by any of its names, and reads the lists that -e takes.
#pragma once

#include "events/definition.h"

extern const char *const event_family_names[EVENT_FAMILIES];

// Zero is empty.
struct event_list {
    struct arena arena;
    VECTOR(struct event_definition) events;
};

// The event borrows `name`. The message of an error does not repeat it.
struct error *names_find(const char *name, struct event_definition *event);
// Every name that is known here, whether or not it can be counted.
void names_list(struct catalog *catalog);
// Adds "NAME[@PERIOD],...".
struct error *event_list_add(struct event_list *list, const char *text);
void event_list_drop(struct event_list *list);
