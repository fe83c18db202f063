// Tells apart the functions of one name in a module.
#pragma once

#include "profile/profile.h"

// Gives them their qualifiers, once all functions are known.
void namesakes_qualify(struct profile *profile);
