#include "agent/mpi/forms.h"

#include "agent/mpi/table.h"
#include "base/fixed_text.h"

struct form forms[FORMS_MAX];
struct mpi_library mpi;

// One string, since a table of pointers would have to be relocated in every program.
#define X(name, shape, kind, volume, signature) #name "\0" signature "\0"
static const char texts[] = MPI_TABLE(X);
#undef X
#define X(name, shape, kind, volume, signature) {AS_##shape, CALL_##kind, VOLUME_##volume},
static const uint8_t traits[][3] = {MPI_TABLE(X)};
#undef X

enum {
    ROWS = sizeof traits / sizeof *traits
};

_Static_assert(2 * ROWS <= FORMS_MAX && sizeof ROLE_LETTERS == ROLES + 1, "the table fits");

void forms_spell(const struct form *form, const char *prefix, char *name)
{
    struct fixed_text text = fixed_text_in(name, FORM_MAX_NAME);
    fixed_text_add(&text, prefix);
    fixed_text_add(&text, form->name);
    fixed_text_add(&text, form->is_large ? "_c" : "");
}

void forms_bind(symbol_finder *find, void *context)
{
    static const char letters[] = ROLE_LETTERS;
    const char *text = texts;
    for (size_t row = 0; row < ROWS; row++) {
        struct form form = {NULL, text, traits[row][0], traits[row][1], traits[row][2]};
        form.polls = call_is_poll(text, strlen(text));
        for (text += strlen(text) + 1; *text; text++) {
            form.arity++;
            if (*text != '.')
                form.places[strchr(letters, *text) - letters] = form_place(form.arity);
        }
        text++;
        for (size_t large = 0; large <= 1; large++) {
            char name[FORM_MAX_NAME];
            form.is_large = large;
            forms_spell(&form, "PMPI_", name);
            form.real = find(context, name);
            forms[2 * row + large] = form;
        }
    }
}

static char lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

// What follows `start` in `symbol`, in any case; NULL if it starts otherwise.
static const char *after(const char *symbol, const char *start)
{
    for (; *start; start++, symbol++)
        if (lower(*symbol) != lower(*start))
            return NULL;
    return symbol;
}

// Compilers add underscores, and the modules have their own specific names.
static bool is_fortran_ending(const char *rest, bool *is_large)
{
    static const char *const endings[] = {"_f08ts", "_f08", "_fts", "_cptr", ""};
    const char *next = NULL;
    for (size_t i = 0; !next; i++)
        next = after(rest, endings[i]);
    rest = after(next, "_large");
    *is_large = rest != NULL;
    rest = rest ? rest : next;
    return !rest[strspn(rest, "_")];
}

const struct form *forms_named(const char *symbol, bool *is_fortran)
{
    const char *name = after(symbol + (lower(*symbol) == 'p'), "mpi_");
    if (!name || !*name)
        return NULL;
    // Only C's names mix the cases.
    *is_fortran = name[0] == lower(name[0]) || name[1] != lower(name[1]);
    for (size_t row = 0; row < ROWS; row++) {
        const char *rest = after(name, forms[2 * row].name);
        bool is_large = rest && strcmp(rest, "_c") == 0;
        if (rest && (*is_fortran ? is_fortran_ending(rest, &is_large) : !*rest || is_large))
            return forms[2 * row + is_large].real ? &forms[2 * row + is_large] : NULL;
    }
    return NULL;
}
