#include "output/escape.h"
#include "output/shorten.h"
#include "unit.h"

static void assert_shortened(void (*shorten)(struct text *, size_t), const char *name, size_t width,
                             const char *expected)
{
    SCOPED(text) text = {0};
    text_add(&text, name);
    shorten(&text, width);
    assert_string_equal(text_string(&text), expected);
}

static void assert_escaped(void (*escape)(struct text *, const char *), const char *string,
                           const char *expected)
{
    SCOPED(text) text = {0};
    escape(&text, string);
    assert_string_equal(text_string(&text), expected);
}

#define LONG_NAME "void ns::Grid<std::pair<int, long> >::relax<3>(double const*, int) const"

TEST(lists_go_before_names_do)
{
    assert_shortened(shorten_function, LONG_NAME, 80, LONG_NAME);
    assert_shortened(shorten_function, LONG_NAME, 60,
                     "void ns::Grid<...>::relax<...>(double const*, int) const");
    assert_shortened(shorten_function, LONG_NAME, 45, "void ns::Grid<...>::relax<...>(...) const");
    assert_shortened(shorten_function, LONG_NAME, 32, "void ns::Grid::relax(...) const");
    assert_shortened(shorten_function, LONG_NAME, 15, "ns::Grid::relax");
    assert_shortened(shorten_function, LONG_NAME, 10, "...::relax");
}

TEST(operators_are_no_lists)
{
    assert_shortened(shorten_function,
                     "std::operator<< <std::char_traits<char> >(std::ostream&, char const*)", 30,
                     "std::operator<< <...>(...)");
    assert_shortened(shorten_function,
                     "Less<unsigned long>::operator()(unsigned long, unsigned long)", 16,
                     "Less::operator()");
    assert_shortened(shorten_function, "(anonymous namespace)::run(unsigned long)", 31,
                     "(anonymous namespace)::run(...)");
}

TEST(any_width_is_kept)
{
    const char *const names[] = {LONG_NAME,
                                 "a<b",
                                 "<signal handler>",
                                 "f()::{lambda(int)#1}::operator()(int)",
                                 "\u65e5\u672c\u8a9e\u306e\u95a2\u6570",
                                 ":: ::"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        for (size_t width = 0; width < 80; width++) {
            SCOPED(text) text = {0};
            text_add(&text, names[i]);
            shorten_function(&text, width);
            assert_in_range(escape_width(text_string(&text)), 0, width);
        }
    }
    assert_int_equal(escape_width("\u65e5\u672c"), 4);
}

TEST(paths_keep_their_end)
{
    assert_shortened(shorten_path, "/home/someone/project/src/solver.c", 20, ".../src/solver.c");
    assert_shortened(shorten_path, "/home/someone/project/src/solver.c", 10, "solver.c");
}

TEST(text_stays_text)
{
    assert_escaped(escape_printable, "a\033[31m\n\xe9 \u00e9\xc2\x9b",
                   "a\\x1b[31m\\x0a\\xe9 \u00e9\\xc2\\x9b");
    assert_escaped(escape_json, "\"\\\n\xff</script>", "\"\\\"\\\\\\u000a\\\\xff\\u003c/script>\"");
    assert_escaped(escape_csv, "f(int, \"x\")", "\"f(int, \"\"x\"\")\"");
    assert_escaped(escape_csv, "=cmd()", "'=cmd()");
}

RUN_TESTS(CASE(lists_go_before_names_do), CASE(operators_are_no_lists), CASE(any_width_is_kept),
          CASE(paths_keep_their_end), CASE(text_stays_text))
