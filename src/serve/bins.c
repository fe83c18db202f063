#include "serve/bins.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "base/sys.h"
#include "profile/ranks.h"

enum {
    MOST_SQUARES = 128, // along a side
    MOST_BARS = 256
};

// The columns of `messages`.
enum {
    FROM,
    TO,
    COUNT,
    BYTES,
    MESSAGE_COLUMNS
};

static uint64_t find_side(const struct table *messages)
{
    uint64_t side = 1;
    for (size_t column = FROM; column <= TO; column++) {
        uint64_t least = UINT64_MAX, most = 0;
        for (size_t row = 0; row < table_rows(messages); row++) {
            least = MIN(least, table_cell(messages, row, column)->integer);
            most = MAX(most, table_cell(messages, row, column)->integer);
        }
        side = MAX(side, (most - MIN(least, most)) / MOST_SQUARES + 1);
    }
    return side;
}

struct error *bins_of_messages(const struct table *messages, struct table *matrix, uint64_t *side)
{
    *matrix = table_create("matrix");
    for (size_t i = 0; i < MESSAGE_COLUMNS; i++)
        table_add_column(matrix, messages->columns.items[i].name, messages->columns.items[i].kind);
    *side = find_side(messages);
    SCOPED(map) squares = {0};
    for (size_t row = 0; row < table_rows(messages); row++) {
        const struct value *pair = table_cell(messages, row, 0);
        uint64_t from = pair[FROM].integer / *side * *side, to = pair[TO].integer / *side * *side;
        size_t square = map_intern(&squares, (uint32_t)from, to, (uint32_t)squares.count);
        for (size_t i = 0; square == table_rows(matrix); i++)
            table_add(matrix, value_integer(i == FROM ? from : i == TO ? to : 0));
        for (size_t i = COUNT; i <= BYTES; i++)
            matrix->cells.items[square * MESSAGE_COLUMNS + i].integer += pair[i].integer;
    }
    VECTOR_EACH(warning, &messages->warnings)
        table_warn(matrix, *warning);
    return view_finish(&(struct query){0}, matrix);
}

struct roster {
    VECTOR(const char *) labels;
    struct map places; // by process and thread, or by 0 and rank
};

static void roster_drop(struct roster *roster)
{
    VECTOR_FREE(&roster->labels);
    map_drop(&roster->places);
}

static struct roster find_members(const struct profile *profile, enum split by, struct arena *arena)
{
    struct roster roster = {0};
    SCOPED(rank_list) ranks = ranks_list(profile);
    for (uint32_t i = 0; by == SPLIT_RANK && i < ranks.numbers.count; i++) {
        map_intern(&roster.places, 0, ranks.numbers.items[i], i);
        *VECTOR_ADD(&roster.labels) = arena_format(arena, "%" PRIu32, ranks.numbers.items[i]);
    }
    VECTOR_EACH(thread, &profile->threads) {
        if (by == SPLIT_RANK || thread->is_left_out)
            continue;
        map_intern(&roster.places, thread->process, thread->number, (uint32_t)roster.labels.count);
        *VECTOR_ADD(&roster.labels) =
            profile->processes.count == 1
                ? arena_format(arena, "%" PRIu32, thread->number)
                : arena_format(arena, "%" PRIu32 ".%" PRIu32, thread->process, thread->number);
    }
    return roster;
}

// The split table begins with the whole's columns.
static bool is_part_of(const struct table *whole, size_t row, const struct value *part)
{
    for (size_t i = 0; i < whole->columns.count; i++) {
        const struct column *column = &whole->columns.items[i];
        const struct value *cell = table_cell(whole, row, i);
        if (column->kind >= COLUMN_COUNT || column->is_own)
            continue;
        if (cell->type != part[i].type ||
            (cell->type == VALUE_TEXT ? strcmp(cell->text, part[i].text) != 0
                                      : cell->type && cell->integer != part[i].integer))
            return false;
    }
    return true;
}

// By member, its row of the split table, or NULL.
static const struct value **find_parts(const struct roster *roster, enum split by,
                                       const struct table *whole, size_t row,
                                       const struct table *split)
{
    const struct value **parts = NEW_ARRAY(const struct value *, roster->labels.count);
    for (size_t i = 0; i < table_rows(split); i++) {
        const struct value *part = table_cell(split, i, 0), *name = part + whole->columns.count;
        if (name->type == VALUE_NULL || !is_part_of(whole, row, part))
            continue;
        uint32_t place = by == SPLIT_RANK ? map_find(&roster->places, 0, name[0].integer)
                                          : map_find(&roster->places, (uint32_t)name[0].integer,
                                                     name[1].integer);
        if (place != NONE)
            parts[place] = part;
    }
    return parts;
}

static bool has_bars(const struct column *column, const char *metric)
{
    return column->sum_type ||
           (column->kind == COLUMN_METRIC && string_starts_with(column->name, metric) &&
            strrchr(column->name, '.') == column->name + strlen(metric));
}

static void add_statistics(struct table *bars, const struct value *const *parts, size_t count,
                           size_t column, enum value_type type)
{
    uint64_t least = UINT64_MAX, sum = 0, most = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t number = parts[i] && parts[i][column].type ? parts[i][column].integer : 0;
        least = MIN(least, number);
        sum += number;
        most = MAX(most, number);
    }
    count = MAX(count, 1);
    table_add(bars, value_number(type, least));
    table_add(bars, type == VALUE_INTEGER && sum % count
                        ? (struct value){VALUE_AMOUNT, .share = (double)sum / (double)count}
                        : value_number(type, sum / count));
    table_add(bars, value_number(type, most));
}

struct error *bins_of_members(const struct profile *profile, enum split by, const char *metric,
                              const struct table *whole, size_t row, const struct table *split,
                              struct table *bars)
{
    static const char *const statistics[] = {"min", "mean", "max"};
    *bars = table_create(by == SPLIT_RANK ? "ranks" : "threads");
    if (row >= table_rows(whole))
        return error_failure("the table has no such row; choose another");
    table_add_column(bars, "first", COLUMN_PLAIN);
    table_add_column(bars, "last", COLUMN_PLAIN);
    table_add_column(bars, "members", COLUMN_COUNT);
    VECTOR_EACH(column, &whole->columns)
        for (size_t i = 0; has_bars(column, metric) && i < COUNT_OF(statistics); i++)
            table_add_column(bars, arena_format(&bars->arena, "%s.%s", column->name, statistics[i]),
                             COLUMN_BESIDE);
    SCOPED(roster) roster = find_members(profile, by, &bars->arena);
    SCOPED_FREE const struct value **parts = find_parts(&roster, by, whole, row, split);
    size_t members = roster.labels.count, each = MAX((members + MOST_BARS - 1) / MOST_BARS, 1);
    for (size_t first = 0; first < members; first += each) {
        size_t count = MIN(each, members - first);
        table_add(bars, value_text(roster.labels.items[first]));
        table_add(bars, value_text(roster.labels.items[first + count - 1]));
        table_add(bars, value_integer(count));
        for (size_t i = 0; i < whole->columns.count; i++)
            if (has_bars(&whole->columns.items[i], metric))
                add_statistics(bars, parts + first, count, i, table_cell(whole, row, i)->type);
    }
    return view_finish(&(struct query){0}, bars);
}
