// A first pass over an experiment: the run, and which data file holds which process image.
#pragma once

#include "profile/profile.h"
#include "profile/scan.h"

struct image_file {
    const char *path;
    uint64_t size;
    struct record_image start; // zeros if that record is lost; its strings are in the profile
    struct record_image_end end;
    bool was_thinned;          // by --max-size
    bool ran_out;              // a write failed, and a warning says so
    struct record_world world; // its size is 0 if it did not start MPI
    bool has_events;           // of MPI's
    uint64_t last_tick_time;
    // See ranks.h and clocks.h.
    uint32_t rank, world_index; // either may be NONE
    bool speaks_for_rank;       // among the rank's images, as to its clock
    struct clock_line clock_line;
    enum clock_source clock_source;
};

// Zero is empty.
struct survey {
    const struct file_list *files;
    const struct scans *scans;
    VECTOR(struct image_file) images;  // by process in order of creation, then by time
    VECTOR(struct image_file) watches; // the monitor's files, by PID and then by time
    struct record_run run;             // its time is 0 if it is missing; so too the end's
    struct record_run_end end;
    VECTOR(struct record_event) events;
    struct clock_pairs exchanges;
    bool lacks_launcher;   // whose images were left out
    bool has_constructs;   // of OpenMP
    uint64_t period, tick; // the longest of any image
    uint64_t unmeasured;
    const char *first_unmeasured; // the warning about it
};

// Adds warnings for what the agent reported, and for files that cannot be read. Fails if there is
// no measured process. The files and their scans must outlive the survey.
struct error *survey_read(struct survey *survey, struct profile *profile, const char *experiment,
                          const struct file_list *files, const struct scans *scans);
bool image_file_continues(const struct image_file *earlier, const struct image_file *later);
uint64_t survey_clock_key(const struct record_image *start);
// Turns a time in one of its files into the time since the run began.
uint64_t survey_run_time(const struct survey *survey, const struct image_file *file, uint64_t time);
// Does the same, for times before the run too.
struct clock_line survey_clock(const struct survey *survey, const struct image_file *file);
void survey_drop(struct survey *survey);
// Where the rest of a run with --stage may be. The caller frees it.
char *survey_stage_advice(const struct survey *survey);
