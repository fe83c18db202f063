// Settles how a recording counts the events of -e, before anything is started.
#pragma once

#include "record/session.h"

// Tries each, and adds it to the settings. `is_external` is true if that sampler will be used.
struct error *event_choice_settle(struct session *session, const struct record_request *request,
                                  bool is_external);
// Describes them in the run's file.
void event_choice_log(struct session *session, const struct record_request *request);
