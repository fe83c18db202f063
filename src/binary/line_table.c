#include "binary/line_table.h"

#include <dwarf.h>

#include "binary/units.h"

// How many rows lie before `address`.
static size_t rows_before(Dwarf_Lines *rows, size_t count, uint64_t address)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        Dwarf_Addr found = 0;
        dwarf_lineaddr(dwarf_onesrcline(rows, middle), &found);
        if (found < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool ends_sequence(Dwarf_Lines *rows, size_t index)
{
    bool ends = true;
    dwarf_lineendsequence(dwarf_onesrcline(rows, index), &ends);
    return ends;
}

static struct source_line source_of(struct units *units, Dwarf_Die *unit, Dwarf_Line *row)
{
    const char *name = dwarf_linesrc(row, NULL, NULL);
    int line = 0;
    dwarf_lineno(row, &line);
    if (!name || line <= 0)
        return (struct source_line){0};
    return (struct source_line){units_path(units, unit, name), (uint32_t)line};
}

static bool read_rows(struct units *units, Dwarf_Die *unit, Dwarf_Lines **rows, size_t *count)
{
    bool is_read = unit && !dwarf_getsrclines(unit, rows, count);
    units->file.is_damaged |= unit && !is_read && dwarf_hasattr(unit, DW_AT_stmt_list);
    return is_read;
}

struct source_line line_table_find(struct units *units, uint64_t link_address, bool first)
{
    Dwarf_Die *unit = units_find(units, link_address);
    Dwarf_Lines *rows;
    size_t count;
    if (!read_rows(units, unit, &rows, &count))
        return (struct source_line){0};
    size_t end = rows_before(rows, count, link_address + 1), index = end - 1;
    for (size_t earlier = first ? rows_before(rows, count, link_address) : end; earlier < end;
         earlier++) {
        if (!ends_sequence(rows, earlier)) {
            index = earlier;
            break;
        }
    }
    if (!end || ends_sequence(rows, index))
        return (struct source_line){0};
    return source_of(units, unit, dwarf_onesrcline(rows, index));
}

struct line_rows line_table_rows(struct units *units, uint64_t link_start, uint64_t link_end)
{
    struct line_rows rows = {units, units_find(units, link_start)};
    size_t count;
    if (read_rows(units, rows.unit, &rows.rows, &count)) {
        rows.first = rows_before(rows.rows, count, link_start);
        rows.end = rows_before(rows.rows, count, link_end);
    }
    return rows;
}

bool line_table_previous(struct line_rows *rows, struct line_row *row)
{
    while (rows->end > rows->first) {
        Dwarf_Line *found = dwarf_onesrcline(rows->rows, --rows->end);
        *row = (struct line_row){.source = source_of(rows->units, rows->unit, found)};
        dwarf_lineaddr(found, &row->address);
        dwarf_linebeginstatement(found, &row->is_statement);
        if (row->source.line && !ends_sequence(rows->rows, rows->end))
            return true;
    }
    return false;
}
