// The viewer's one page, with its script and style inside.
#pragma once

#include "base/error.h"
#include "base/text.h"

#define PAGE_START "<!DOCTYPE html>\n<!-- A page of Sonde's viewer. -->\n"

// Fails if Sonde was built without it.
struct error *page_check(void);
// `json` is the data of the one-file form, or NULL for the page that asks the server. Adds its
// Content-Security-Policy, which it also holds itself, to `policy`.
void page_add(struct text *out, const char *json, struct text *policy);
