#include "compat/gprofng/metrics.h"

#include <strings.h>
#include <sys/param.h>

#include "base/sys.h"
#include "compat/gprofng/counters.h"

static const struct quantity known_times[] = {
    {"totalcpu", "Total CPU Time", "Total CPU", .metric = "cpu"},
    {"system", "Sys. CPU Time", "Sys. CPU", .metric = "kernel"},
    {"blocked", "Blocked Time", "Blocked", .metric = "blocked"},
    {"preempted", "Wait CPU Time", "Wait CPU", .metric = "preempted"},
    {"idle", "OpenMP Idle Time", "OMP Idle", .metric = "idle"}};

const char *metrics_flavour_name(enum flavour flavour)
{
    static const char *const names[FLAVOURS] = {"", "Exclusive", "Inclusive", "Attributed"};
    return names[flavour];
}

uint32_t metrics_find(const struct metric_list *list, const struct metric *metric)
{
    for (uint32_t i = 0; i < list->measured && metric->is_known; i++)
        if (strcmp(list->quantities.items[i].metric, metric->name) == 0)
            return i;
    return NONE;
}

static uint32_t find_keyword(const struct metric_list *list, const char *word, size_t length)
{
    for (uint32_t i = 0; i < list->quantities.count; i++) {
        const struct quantity *quantity = &list->quantities.items[i];
        for (const char *const *name = (const char *[]){quantity->keyword, quantity->metric, NULL};
             *name; name++)
            if (strlen(*name) == length && strncasecmp(*name, word, length) == 0)
                return i;
    }
    return NONE;
}

static uint32_t find_word(const struct metric_list *list, const char *word)
{
    return find_keyword(list, word, strlen(word));
}

static struct quantity describe(struct metric_list *list, const struct metric *metric)
{
    for (size_t i = 0; i < COUNT_OF(known_times); i++)
        if (strcmp(known_times[i].metric, metric->name) == 0)
            return known_times[i];
    const char *name = arena_string(&list->arena, metric->name);
    const char *title = metric->is_time ? name : arena_format(&list->arena, "%s Events", name);
    struct quantity quantity = {
        name, title, title, metric->is_time ? QUANTITY_TIME : QUANTITY_COUNT, !metric->is_time,
        name};
    for (const struct counter_alias *each = counter_aliases; each->alias; each++) {
        if (metric->meaning && !strcmp(metric->meaning, each->event) &&
            find_word(list, each->alias) == NONE) {
            quantity.keyword = each->alias;
            quantity.title = quantity.abbreviation = each->title;
            quantity.kind = strcmp(each->alias, "cycles") == 0 ? QUANTITY_CYCLES : QUANTITY_COUNT;
        }
    }
    return quantity;
}

void metrics_offer(struct metric_list *list, const struct profile *profile)
{
    list->has_clock |= profile->facts.requested_rate != 1;
    for (uint32_t i = 0; i < profile->metrics.count; i++) {
        const struct metric *metric = &profile->metrics.items[i];
        if (!metric->is_known)
            continue;
        if (metrics_find(list, metric) == NONE) {
            struct quantity quantity = describe(list, metric);
            *VECTOR_ADD(&list->quantities) = quantity;
            list->measured++;
        }
        uint64_t time = profile_total(profile, METRIC_CPU) -
                        (metric->is_user_only ? profile_total(profile, METRIC_KERNEL) : 0);
        struct quantity *quantity = &list->quantities.items[metrics_find(list, metric)];
        quantity->count += (double)profile_total(profile, i);
        quantity->seconds += (double)time / NS_PER_SECOND;
    }
}

static void offer_the_rest(struct metric_list *list)
{
    uint32_t cycles = find_word(list, "cycles"), instructions = find_word(list, "insts");
    if (cycles != NONE && instructions != NONE) {
        *VECTOR_ADD(&list->quantities) =
            (struct quantity){"IPC",          "Instructions Per Cycle", "IPC",
                              QUANTITY_RATIO, .above = instructions,    .below = cycles};
        *VECTOR_ADD(&list->quantities) =
            (struct quantity){"CPI",          "Cycles Per Instruction", "CPI",
                              QUANTITY_RATIO, .above = cycles,          .below = instructions};
    }
    *VECTOR_ADD(&list->quantities) = (struct quantity){"size", "Size", "Size", QUANTITY_SIZE};
    *VECTOR_ADD(&list->quantities) =
        (struct quantity){"address", "PC Address", "PC Addr.", QUANTITY_ADDRESS};
    *VECTOR_ADD(&list->quantities) = (struct quantity){"name", "Name", "Name", QUANTITY_NAME};
}

unsigned metrics_forms(const struct quantity *quantity)
{
    return quantity->kind == QUANTITY_TIME     ? FORM_TIME | FORM_PERCENT
           : quantity->kind == QUANTITY_COUNT  ? FORM_VALUE | FORM_PERCENT
           : quantity->kind == QUANTITY_CYCLES ? FORM_TIME | FORM_VALUE | FORM_PERCENT
                                               : FORM_VALUE;
}

static struct field *find_field(const struct metric_list *list, const struct field *wanted)
{
    VECTOR_EACH(field, &list->fields)
        if (field->quantity == wanted->quantity && field->flavour == wanted->flavour)
            return field;
    return NULL;
}

static void add_field(struct metric_list *list, size_t quantity, enum flavour flavour,
                      unsigned forms)
{
    unsigned possible = metrics_forms(&list->quantities.items[quantity]);
    unsigned plain = FORM_TIME | FORM_VALUE; // which stand for each other where there is only one
    forms = (forms & plain && (possible & plain) != plain ? forms | plain : forms) & possible;
    struct field field = {quantity, flavour, forms}, *earlier = find_field(list, &field);
    if (earlier)
        earlier->forms |= forms;
    else
        *VECTOR_ADD(&list->fields) = field;
}

static bool is_default(const struct metric_list *list, const struct quantity *quantity)
{
    bool has_counter = false;
    VECTOR_EACH(other, &list->quantities)
        has_counter |= other->is_counter;
    return quantity->kind < QUANTITY_SIZE && strcmp(quantity->keyword, "system") != 0 &&
           (strcmp(quantity->keyword, "totalcpu") != 0 || list->has_clock || !has_counter);
}

bool metrics_is_usual(const struct metric_list *list, size_t quantity)
{
    VECTOR_EACH(field, &list->fields)
        if (field->quantity == quantity)
            return true;
    return is_default(list, &list->quantities.items[quantity]);
}

static void add_defaults(struct metric_list *list)
{
    for (size_t i = 0; i < list->quantities.count; i++) {
        const struct quantity *quantity = &list->quantities.items[i];
        if (!is_default(list, quantity))
            continue;
        add_field(list, i, FLAVOUR_EXCLUSIVE, FORM_TIME | FORM_PERCENT);
        if (quantity->kind != QUANTITY_RATIO)
            add_field(list, i, FLAVOUR_INCLUSIVE, FORM_TIME | FORM_PERCENT);
    }
}

static struct error *unknown_metric(const struct metric_list *list, const char *item, size_t length)
{
    SCOPED(text) keywords = {0};
    VECTOR_EACH(quantity, &list->quantities)
        text_add_listed(&keywords, quantity->keyword);
    return error_usage("no data was recorded for the metric '%.*s'; write one such as "
                       "e.%%totalcpu, with one of: %s",
                       (int)length, item, keywords.chars);
}

// An event's name may hold colons, so the longest keyword wins.
static size_t find_keyword_end(const struct metric_list *list, const char *word)
{
    size_t best = strcspn(word, ":");
    for (size_t end = best; word[end];) {
        end += 1 + strcspn(word + end + 1, ":");
        best = find_keyword(list, word, end) == NONE ? best : end;
    }
    return best;
}

static bool is_word(const char *at, size_t length, const char *word)
{
    return strlen(word) == length && strncasecmp(at, word, length) == 0;
}

// Reads "[FLAVOURS FORMS]KEYWORD", and moves past it.
static struct error *add_item(struct metric_list *list, const char **at)
{
    const char *item = *at;
    size_t letters = strspn(item, "eia"), marks = strspn(item + letters, ".+%!");
    const char *word = marks ? item + letters + marks : item;
    size_t length = find_keyword_end(list, word);
    *at = word + length;
    if (is_word(word, length, "default")) {
        add_defaults(list);
        return NULL;
    }
    const char *flavours = marks && letters ? item : "e";
    unsigned forms = marks ? 0 : FORM_TIME;
    for (const char *mark = word - marks; mark < word; mark++)
        forms |= *mark == '.'   ? FORM_TIME
                 : *mark == '+' ? FORM_VALUE
                 : *mark == '%' ? FORM_PERCENT
                                : 0;
    bool is_found = false;
    for (size_t i = 0; i < list->quantities.count; i++) {
        const struct quantity *quantity = &list->quantities.items[i];
        if (is_word(word, length, "hwc")   ? !quantity->is_counter
            : is_word(word, length, "any") ? quantity->kind >= QUANTITY_SIZE
                                           : i != find_keyword(list, word, length))
            continue;
        is_found = true;
        if (quantity->kind >= QUANTITY_SIZE)
            add_field(list, i, FLAVOUR_NONE, forms);
        else
            for (const char *letter = flavours; *letter && strchr("eia", *letter); letter++)
                add_field(list, i, *letter == 'i' ? FLAVOUR_INCLUSIVE : FLAVOUR_EXCLUSIVE, forms);
    }
    return is_found ? NULL : unknown_metric(list, item, (size_t)(*at - item));
}

static struct error *choose_sort(struct metric_list *list, const char *text)
{
    list->is_reversed = *text == '-';
    text += list->is_reversed;
    struct metric_list scratch = *list;
    memset(&scratch.fields, 0, sizeof scratch.fields);
    const char *at = text;
    struct error *error = add_item(&scratch, &at);
    if (!error && (*at || !scratch.fields.count))
        error = error_usage("cannot sort by '%s'; name one metric, such as i.totalcpu", text);
    if (!error) {
        const struct field *shown = find_field(list, scratch.fields.items);
        list->sort = shown ? *shown : scratch.fields.items[0];
    }
    VECTOR_FREE(&scratch.fields);
    return error;
}

// The first exclusive one, or else the first that is measured, or else the name.
static struct field usual_sort(const struct metric_list *list)
{
    for (enum flavour flavour = FLAVOUR_EXCLUSIVE; flavour <= FLAVOUR_INCLUSIVE; flavour++)
        VECTOR_EACH(field, &list->fields)
            if (field->flavour == flavour && field->forms)
                return *field;
    return (struct field){list->quantities.count - 1, FLAVOUR_NONE, FORM_VALUE};
}

struct error *metrics_choose(struct metric_list *list, const char *fields, const char *sort)
{
    offer_the_rest(list);
    for (const char *at = fields ? fields : "default"; *at; at += *at == ':')
        TRY(add_item(list, &at));
    add_field(list, list->quantities.count - 1, FLAVOUR_NONE, FORM_VALUE);
    list->sort = usual_sort(list);
    return sort && strcmp(sort, "default") != 0 ? choose_sort(list, sort) : NULL;
}

void metrics_restrict(struct metric_list *list, enum flavour flavour)
{
    VECTOR_EACH(field, &list->fields) { // the field that has that flavour speaks for its quantity
        const struct field *own = find_field(list, &(struct field){field->quantity, flavour});
        field->forms = own && own->forms ? own->forms : field->forms;
    }
    size_t count = list->fields.count;
    list->fields.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct field field = list->fields.items[i];
        enum quantity_kind kind = list->quantities.items[field.quantity].kind;
        bool describes_code = kind == QUANTITY_SIZE || kind == QUANTITY_ADDRESS;
        if (!describes_code || flavour != FLAVOUR_EXCLUSIVE)
            add_field(list, field.quantity, field.flavour ? flavour : FLAVOUR_NONE, field.forms);
    }
    list->sort.flavour = list->sort.flavour ? flavour : FLAVOUR_NONE;
}

const char *metrics_spell(struct metric_list *list, const struct field *field)
{
    const char *keyword = list->quantities.items[field->quantity].keyword;
    if (!field->flavour)
        return keyword;
    static const char letters[FLAVOURS] = {' ', 'e', 'i', 'a'};
    unsigned forms = field->forms;
    return arena_format(&list->arena, "%c%s%s%s%s%s", letters[field->flavour],
                        forms & FORM_TIME ? "." : "", forms & FORM_VALUE ? "+" : "",
                        forms & FORM_PERCENT ? "%" : "", forms ? "" : "!", keyword);
}

const char *metrics_title(struct metric_list *list, const struct field *field)
{
    return arena_format(&list->arena, "%s%s%s", metrics_flavour_name(field->flavour),
                        field->flavour ? " " : "", list->quantities.items[field->quantity].title);
}

int metrics_title_width(struct metric_list *list)
{
    size_t width = 0;
    for (size_t i = 0; i < list->quantities.count; i++)
        if (list->quantities.items[i].kind < QUANTITY_SIZE && metrics_is_usual(list, i))
            width = MAX(width, strlen(metrics_title(list, &(struct field){i, FLAVOUR_EXCLUSIVE})));
    return (int)width;
}

void metric_list_drop(struct metric_list *list)
{
    VECTOR_FREE(&list->quantities);
    VECTOR_FREE(&list->fields);
    arena_deinit(&list->arena);
}
