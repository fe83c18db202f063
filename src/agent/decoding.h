// The decoder for the agent's instruction analysis.
#pragma once

// NULL if its library, which is in `directory`, cannot be loaded.
const struct decoder *decoding_load(const char *directory);
