#include "agent/environment.h"
#include "agent/settings.h"
#include "base/text.h"
#include "unit.h"

#define AGENT "/p/" AGENT_FILE
#define SETTINGS SETTINGS_VARIABLE "=ours000"

static const struct plan with_agent = {APPROACH_AGENT}, without = {APPROACH_NONE};

static void assert_prepared(char *const *environment, struct plan plan, const char *expected)
{
    const struct injection injection = {AGENT, "/p", SETTINGS};
    SCOPED_FREE char **words = NEW_ARRAY(char *, environment_words(environment, &injection));
    char **prepared = environment_prepare(words, environment, &injection, &plan);
    if (*plan.needs.runtime) {
        assert_true(
            string_starts_with(environment_find(prepared, "LD_PRELOAD"), plan.needs.runtime));
        environment_forget_runtime(prepared);
    }
    SCOPED(text) joined = {0};
    for (char **entry = prepared; *entry; entry++)
        text_add_listed(&joined, *entry);
    assert_string_equal(text_string(&joined), expected);
}

TEST(the_agent_goes_last_and_once)
{
    assert_prepared(NULL, with_agent, "LD_PRELOAD=" AGENT ", " SETTINGS);
    assert_prepared((char *[]){"LD_PRELOAD=a.so b.so", "A=1", NULL}, with_agent,
                    "A=1, LD_PRELOAD=a.so b.so:" AGENT ", " SETTINGS);
    assert_prepared((char *[]){SETTINGS_VARIABLE "=inner000", "LD_PRELOAD=" AGENT, NULL},
                    with_agent, "LD_PRELOAD=" AGENT ", " SETTINGS_VARIABLE "=inner000");
}

TEST(a_stale_copy_of_the_settings_gets_the_present_pause)
{
    assert_prepared((char *[]){SETTINGS_VARIABLE "=ours001", NULL}, with_agent,
                    "LD_PRELOAD=" AGENT ", " SETTINGS);
}

TEST(a_sanitizers_runtime_comes_first_and_is_not_inherited)
{
    struct plan plan = {APPROACH_AGENT, UNMEASURED_SANITIZER, {"libasan.so.8"}};
    assert_prepared(NULL, plan, "LD_PRELOAD=" AGENT ", " SETTINGS);
    assert_prepared((char *[]){"LD_PRELOAD=a.so:" AGENT, NULL}, plan,
                    "LD_PRELOAD=a.so:" AGENT ", " SETTINGS);
}

TEST(taking_it_out_leaves_the_users_own)
{
    assert_prepared((char *[]){"LD_PRELOAD=" AGENT, SETTINGS, "A=1", NULL}, without, "A=1");
    assert_prepared((char *[]){"LD_PRELOAD=" AGENT ":a.so b.so", NULL}, without,
                    "LD_PRELOAD=a.so b.so");
    assert_prepared((char *[]){"LD_PRELOAD=", "LD_PRELOAD_X=1", NULL}, without,
                    "LD_PRELOAD=, LD_PRELOAD_X=1");
}

TEST(settings_survive_any_characters_and_no_cut)
{
    struct settings written = {.rate = 997,
                               .sampler = SAMPLER_TIMER,
                               .job = "j",
                               .only = "a:1|\n",
                               .experiment = "/a b:3:"},
                    read;
    char text[SETTINGS_MAX_TEXT], *value = text + sizeof SETTINGS_VARIABLE;
    settings_format(&written, text);
    assert_true(settings_parse(&read, value));
    assert_int_equal(read.sampler, SAMPLER_TIMER);
    assert_string_equal(read.only, written.only);
    assert_string_equal(read.experiment, written.experiment);
    for (size_t length = strlen(value); length--;) {
        SCOPED_FREE char *cut = strndup(value, length);
        assert_false(settings_parse(&read, cut));
    }
}

RUN_TESTS(CASE(the_agent_goes_last_and_once),
          CASE(a_stale_copy_of_the_settings_gets_the_present_pause),
          CASE(a_sanitizers_runtime_comes_first_and_is_not_inherited),
          CASE(taking_it_out_leaves_the_users_own),
          CASE(settings_survive_any_characters_and_no_cut))
