#include "compat/gprofng/cells.h"

#include <math.h>

#include "base/sys.h"

struct cell_columns cells_list(const struct sheet *sheet)
{
    const struct metric_list *metrics = &sheet->metrics;
    struct cell_columns columns = {0};
    VECTOR_EACH(field, &metrics->fields) {
        size_t sides = !field->forms ? 0 : field->flavour ? sheet->sides : 1;
        for (size_t side = 0; side < sides; side++)
            *VECTOR_ADD(&columns.each) = (struct cell_column){
                field, &metrics->quantities.items[field->quantity], side,
                sides > 1 ? string_base_name(sheet->study->experiments.items[side].name) : NULL,
                !side && field->quantity == metrics->sort.quantity &&
                    field->flavour == metrics->sort.flavour};
    }
    return columns;
}

static enum compare_mode mode_of(const struct sheet *sheet, const struct cell_column *column)
{
    return column->side ? sheet->study->compare : COMPARE_OFF;
}

const char *cells_unit(const struct sheet *sheet, const struct cell_column *column, enum form form)
{
    return form == FORM_PERCENT                      ? "%"
           : mode_of(sheet, column) == COMPARE_DELTA ? "delta"
           : mode_of(sheet, column) == COMPARE_RATIO ? "ratio"
           : form == FORM_TIME                       ? "sec."
                                                     : "";
}

double cells_percent(const struct sheet *sheet, const struct cell_column *column, uint32_t row)
{
    double whole = sheet_value(sheet, ROW_TOTAL, column->field, column->side);
    return whole > 0 ? 100 * sheet_value(sheet, row, column->field, column->side) / whole : 0;
}

// Exactly nothing has no digits after its point, unlike what is only too small to show.
static void add_fixed(struct text *out, double number, int digits)
{
    if (number == 0)
        text_format(out, "0.%*s", digits, "");
    else
        text_format(out, "%.*f", digits, number);
}

void cells_format(struct text *out, struct sheet *sheet, const struct cell_column *column,
                  uint32_t row, enum form form)
{
    const struct quantity *quantity = column->quantity;
    double value = sheet_value(sheet, row, column->field, column->side);
    double base = sheet_value(sheet, row, column->field, 0);
    text_truncate(out, 0);
    if (quantity->kind == QUANTITY_ADDRESS) {
        text_add(out, sheet_address(sheet, row));
        return;
    }
    if (form == FORM_PERCENT) {
        add_fixed(out, cells_percent(sheet, column, row), 2);
        return;
    }
    if (mode_of(sheet, column) == COMPARE_RATIO) {
        text_add(out, base == 0 && value != 0 ? "N/A" : "x ");
        if (base != 0 || value == 0)
            add_fixed(out, base == 0 ? 1 : value / base, 3);
        return;
    }
    if (mode_of(sheet, column) == COMPARE_DELTA) {
        text_add_char(out, value < base ? '-' : '+');
        value = fabs(value - base);
    }
    if (form == FORM_TIME && quantity->kind == QUANTITY_CYCLES)
        add_fixed(out, value == 0 ? 0 : value * quantity->seconds / quantity->count, 3);
    else if (form == FORM_TIME || quantity->kind == QUANTITY_RATIO)
        add_fixed(out, form == FORM_TIME ? value / NS_PER_SECOND : value, 3);
    else
        text_format(out, "%.0f", value);
}
