// Demangles C++ names of any length, as expression templates have them.
#pragma once

// To be freed. NULL if it is no valid name, or would take more than 1 MB.
char *cxx_demangle(const char *mangled);
