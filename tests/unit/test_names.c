#include "base/memory.h"
#include "base/text.h"
#include "binary/names.h"
#include "unit.h"

static void assert_name(const char *symbol, bool in_fortran, const char *expected,
                        bool expect_clone)
{
    bool is_clone;
    size_t length = name_source_length(symbol, name_origin_length(symbol, &is_clone));
    SCOPED_FREE char *name = name_demangle(symbol, length, in_fortran);
    assert_string_equal(name, expected);
    assert_int_equal(is_clone, expect_clone);
}

TEST(clones_have_their_origins_name)
{
    assert_name("f.cold", false, "f", true);
    assert_name("solve.part.0.isra.12.constprop.3.cold.1", false, "solve", true);
    assert_name("_ZN2ns4Pair7computeEii.cold", false, "ns::Pair::compute(int, int)", true);
    assert_name("g.part.0.lto_priv.2", false, "g", true);
    assert_name("g.lto_priv.2", false, "g", false);
    assert_name("main._omp_fn.0.cold", false, "main._omp_fn.0", true);
    assert_name("_ZN4core3fmt5write17h0123456789abcdefE", false, "core::fmt::write", false);
    assert_name("read@@GLIBC_2.2.5", false, "read", false);
}

TEST(c_names_stay_as_they_are)
{
    const char *const names[] = {"a",       "f",        "i",     "_Zinvalid", "helper_",
                                 "x_mp_y_", "__a_MOD_", ".cold", "_QM"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_name(names[i], false, names[i], false);
}

TEST(fortran_names_are_readable)
{
    assert_name("__grid_ops_MOD_relax", false, "grid_ops::relax", false);
    assert_name("_QMgrid_opsPrelax", false, "grid_ops::relax", false);
    assert_name("grid_ops_mp_relax_", true, "grid_ops::relax", false);
    assert_name("dgemm_", true, "dgemm", false);
    assert_name("inner.3.constprop.0", true, "inner", true);
    assert_name("MAIN__", true, "MAIN__", false);
    assert_name("solve_._omp_fn.0", true, "solve_._omp_fn.0", false);
}

TEST(long_names_are_demangled_and_endless_ones_are_not)
{
    SCOPED(text) symbol = {0};
    SCOPED(text) expected = {0};
    text_add(&symbol, "_Z1f");
    text_add(&expected, "f(");
    for (int i = 0; i < 500; i++) {
        text_add(&symbol, "4Cell");
        text_add(&expected, i ? ", Cell" : "Cell");
    }
    text_add(&expected, ")");
    assert_name(symbol.chars, false, expected.chars, false);

    text_truncate(&symbol, strlen("_Z1f"));
    for (int i = 0; i < 100000; i++)
        text_add_char(&symbol, 'P');
    assert_name(symbol.chars, false, symbol.chars, false);

    text_truncate(&symbol, strlen("_Z1f"));
    text_add(&symbol, "1AIiE");
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        text_format(&symbol, "S_IS%c_S%c_E", *digit, *digit); // twice the parameter before it
    assert_name(symbol.chars, false, symbol.chars, false);
}

TEST(only_external_cpp_names_are_unique)
{
    assert_true(name_is_unique("_ZNSt6vectorIiSaIiEE9push_backERKi"));
    assert_false(name_is_unique("_ZL6helperv"));
    assert_false(name_is_unique("_ZN12_GLOBAL__N_16helperEv"));
    assert_false(name_is_unique("helper"));
}

RUN_TESTS(CASE(clones_have_their_origins_name), CASE(c_names_stay_as_they_are),
          CASE(fortran_names_are_readable), CASE(long_names_are_demangled_and_endless_ones_are_not),
          CASE(only_external_cpp_names_are_unique))
