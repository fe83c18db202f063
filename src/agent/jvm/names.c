#include "agent/jvm/names.h"

#include "agent/recording.h"
#include "base/hash.h"

// A table that is outgrown stays mapped, since other threads may be reading it. Together they take
// under 44 MiB. The last places are kept for names, which cannot be found again as the rest can.
enum {
    FIRST_CAPACITY = 1 << 11,
    MAX_CAPACITY = 1 << 21,
    MAX_CACHED = MAX_CAPACITY / 2,
};

struct table {
    size_t capacity, count;
    struct entry {
        uint64_t key;
        _Atomic uint32_t value; // publishes the key
    } entries[];
};

static struct table *_Atomic table;
static struct lock lock;
static uint32_t last_number;

// The entry of that key, or the free one that would be.
static struct entry *locate(struct table *in, uint64_t key, uint32_t *value)
{
    for (size_t slot = (size_t)key;; slot++) {
        struct entry *entry = &in->entries[slot & (in->capacity - 1)];
        *value = entry->value;
        if (!*value || entry->key == key)
            return entry;
    }
}

uint32_t names_recall(uint64_t key)
{
    struct table *in = table;
    uint32_t value = 0;
    if (in)
        locate(in, key, &value);
    return value;
}

static void insert(struct table *in, uint64_t key, uint32_t value)
{
    uint32_t known;
    struct entry *entry = locate(in, key, &known);
    if (known)
        return;
    entry->key = key;
    entry->value = value;
    in->count++;
}

static bool make_room(void)
{
    struct table *old = table;
    if (old && old->count < old->capacity / 4 * 3)
        return true;
    size_t capacity = old ? old->capacity * 4 : FIRST_CAPACITY;
    struct table *larger =
        capacity > MAX_CAPACITY
            ? NULL
            : sys_map(sizeof *larger + capacity * sizeof *larger->entries, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (!larger)
        return false;
    larger->capacity = capacity;
    for (size_t i = 0; old && i < old->capacity; i++)
        if (old->entries[i].value)
            insert(larger, old->entries[i].key, old->entries[i].value);
    table = larger;
    return true;
}

void names_remember(uint64_t key, uint32_t value)
{
    if (!lock_try(&lock))
        return;
    if (make_room() && table->count < MAX_CACHED)
        insert(table, key, value);
    lock_release(&lock);
}

uint32_t names_intern(struct record_named_frame record)
{
    uint64_t key = hash_pair(hash_pair(record.line, record.first_line), record.kind);
    key = XXH64(record.function.chars, record.function.size, key);
    key = XXH64(record.file.chars, record.file.size, key);
    uint32_t number = names_recall(key);
    if (number)
        return number;
    lock_acquire(&lock);
    number = names_recall(key);
    if (!number && make_room()) {
        record.number = number = ++last_number;
        recording_write(RECORD_NAMED_FRAME, &record);
        insert(table, key, number);
    }
    lock_release(&lock);
    if (!number)
        recording_notice(NOTICE_TOO_MANY_METHODS, 0);
    return number;
}

uint32_t names_of_label(const char *label)
{
    return names_intern((struct record_named_frame){
        .function = bytes_of(label), .module = bytes_of("[jvm]"), .file = bytes_of("")});
}

void names_after_fork(void)
{
    lock = (struct lock){0};
    table = NULL;
    last_number = 0;
}
