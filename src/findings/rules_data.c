// Data that is too thin or too broken to trust.
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "findings/inquiry.h"
#include "profile/quality.h"

static const double MOST_PARTIAL = 0.2, MOST_UNSAMPLED = 0.25;

static void doubt(struct inquiry *inquiry, const char *kind, const char *evidence,
                  const char *advice)
{
    inquiry_add(inquiry, (struct finding){kind, {0}, NAN, evidence, advice, "report summary"});
}

void rules_of_data(struct inquiry *inquiry)
{
    const struct run_facts *facts = &inquiry->profile->facts;
    if (!facts->lacks_samples && facts->samples < FEW_SAMPLES) {
        doubt(inquiry, "thin_data",
              facts->samples
                  ? SAY(inquiry,
                        "With only %" PRIu64 " sample%s, a share may be off by %.0f points.",
                        facts->samples, string_plural(facts->samples),
                        98 / sqrt((double)facts->samples))
                  : "There is no sample.",
              "Give the program more work, or raise -F.");
        return;
    }
    if (facts->imported)
        return;
    double partial = 1 - (double)facts->complete / (double)facts->samples;
    if (partial > MOST_PARTIAL)
        doubt(inquiry, "broken_data",
              SAY(inquiry, "%.0f%% of the stacks are partial, so their callers lack that time.",
                  100 * partial),
              "Go by self times; the summary tells where the stacks stop.");
    double unsampled =
        (double)profile_special_total(inquiry->profile, SITE_UNSAMPLED) / NS_PER_SECOND;
    if (unsampled > MOST_UNSAMPLED * inquiry->cpu)
        doubt(inquiry, "broken_data",
              SAY(inquiry, "%.0f%% of the CPU time has no sample, and so no place.",
                  inquiry_percent_of_cpu(inquiry, unsampled)),
              "The warnings tell why, and what to record with.");
    if (facts->ran_out)
        doubt(inquiry, "broken_data",
              "The recording ended before the program, since a write failed.",
              "Make room, and record again.");
}
