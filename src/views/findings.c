#include <math.h>

#include "base/sys.h"
#include "findings/inquiry.h"
#include "views/places.h"

static struct error *build(const struct view_context *context)
{
    struct table *table = context->table;
    SCOPED(inquiry) inquiry = inquiry_make(context->profile, &table->arena);
    table_add_column(table, "kind", COLUMN_RIGID);
    table_add_column(table, "function", COLUMN_FUNCTION);
    view_add_source_columns(table, false);
    table_add_column(table, "gain", COLUMN_COUNT);
    table_add_column(table, "evidence", COLUMN_CODE);
    table_add_column(table, "advice", COLUMN_CODE);
    table_add_column(table, "command", COLUMN_CODE);
    VECTOR_EACH(finding, &inquiry.findings) {
        table_add(table, value_text(finding->kind));
        table_add(table, value_text(finding->place.function));
        view_add_source_cells(table, finding->place.source);
        table_add(table, isnan(finding->gain)
                             ? value_text(NULL)
                             : value_number(VALUE_TIME, (uint64_t)(finding->gain * NS_PER_SECOND)));
        table_add(table, value_text(finding->evidence));
        table_add(table, value_text(finding->advice));
        table_add(table, value_text(arena_format(&table->arena, "sonde %s", finding->command)));
    }
    table->is_prose = !context->query->columns;
    if (table_rows(table) && inquiry.findings.items[0].place.function &&
        !inquiry.findings.items[0].place.source.file)
        table->legend = "For lines, compile with -g, or install the debug package.";
    if (!table_rows(table))
        table->legend = "No rule finds anything that could gain 3% of the wall time.";
    return NULL;
}

const struct view view_findings = {
    "findings", "what is worth fixing first, and what that could gain",
    PLACES_NAMING | NAMING_DIRECTIVES | NAMING_REPLAY | NAMING_INSTANTS, build,
    .splits_itself = true};
