// The data files of an experiment as they are now, and whether a summary was made of just those.
#pragma once

#include "profile/scan.h"

struct stamp {
    uint64_t size, written; // in seconds, which is what tar keeps
};

// Zero is empty.
struct inventory {
    struct file_list files;
    VECTOR(struct stamp) stamps;
    uint64_t bytes, taken;
    size_t prefix; // the length of the experiment's name, with which each path starts
};

struct unsure_file {
    uint64_t index, hash;
};

// What tells later whether anything has changed. Zero is empty.
struct fingerprint {
    uint64_t of_stamps;
    // Files that could change and keep their stamps: one that is written in the same second, and
    // the mapped file of a process that may be running.
    VECTOR(struct unsure_file) unsure;
};

struct error *inventory_take(struct inventory *inventory, const char *experiment);
// A reader needs only `prefix`, and the experiment's name for the paths.
void inventory_code(struct codec *codec, struct inventory *inventory, const char *experiment);
void inventory_drop(struct inventory *inventory);

// Take it after the scans, and before the files are read.
struct fingerprint fingerprint_take(const struct inventory *inventory, const struct scans *scans);
bool fingerprint_fits(const struct fingerprint *fingerprint, const struct inventory *inventory);
void fingerprint_code(struct codec *codec, struct fingerprint *fingerprint);
void fingerprint_drop(struct fingerprint *fingerprint);
