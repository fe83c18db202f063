#include "base/text.h"
#include "unit.h"
#include "views/table.h"

enum {
    DEPTH,
    NAME,
    WEIGHT
};

// Three characters a row: depth, name and weight.
static struct table tree_of(const char *rows)
{
    struct table table = table_create("test");
    table_add_column(&table, "depth", COLUMN_PLAIN);
    table_add_column(&table, "name", COLUMN_FUNCTION);
    table_add_column(&table, "weight", COLUMN_METRIC);
    table.depth_column = DEPTH;
    table.weight_column = WEIGHT;
    for (; *rows; rows += 3 + (rows[3] == ' ')) {
        table_add(&table, value_integer((uint64_t)(rows[0] - '0')));
        table_add(&table, value_text(arena_copy(&table.arena, rows + 1, 1)));
        table_add(&table, value_integer((uint64_t)(rows[2] - '0')));
    }
    return table;
}

static void assert_order(const struct table *table, const char *expected)
{
    SCOPED(text) names = {0};
    for (size_t row = 0; row < table_rows(table); row++)
        text_add(&names, table_cell(table, row, NAME)->text);
    assert_string_equal(text_string(&names), expected);
}

TEST(sorting_keeps_children_under_their_parents)
{
    SCOPED(table) table = tree_of("0z1 0a9 1d2 2e2 1c7 2g3 2f3 0b4");
    table_sort(&table, WEIGHT);
    assert_order(&table, "acfgdebz");
    table_sort(&table, NAME);
    assert_order(&table, "acfgdebz");
    SCOPED(table) other = tree_of("0b9 1y8 1x1 0a1");
    table_sort(&other, NAME);
    assert_order(&other, "abxy");
}

TEST(a_limit_keeps_the_heaviest_with_their_ancestors)
{
    SCOPED(table) table = tree_of("0a9 1b5 2c1 1d4 2e4 3f4 0g2");
    table_limit(&table, 4);
    assert_order(&table, "abde");
    assert_int_equal(table.rows_left_out, 3);
}

TEST(an_empty_table_can_be_sorted_and_limited)
{
    SCOPED(table) table = tree_of("");
    table_sort(&table, WEIGHT);
    table_limit(&table, 1);
    assert_order(&table, "");
}

RUN_TESTS(CASE(sorting_keeps_children_under_their_parents),
          CASE(a_limit_keeps_the_heaviest_with_their_ancestors),
          CASE(an_empty_table_can_be_sorted_and_limited))
