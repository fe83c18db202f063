#include "binary/sets/x86_memo.h"

#include <endian.h>
#include <pthread.h>

#include "base/hash.h"

enum {
    SLOT_BITS = 13,
    MAX_HEAD = 7, // the eighth byte of a key is the head's size
};

struct memo {
    uint64_t keys[1 << SLOT_BITS];
    // Their `target` is the size of the distance to that, which ends the instruction, or 0.
    struct operation operations[1 << SLOT_BITS];
};

static pthread_key_t owner;
static bool has_owner;
static _Thread_local struct memo *own;

static void make_owner(void)
{
    has_owner = !pthread_key_create(&owner, free);
}

static uint64_t key_of(const uint8_t *bytes, unsigned head)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return le64toh(word) << (64 - 8 * head) | head;
}

static size_t slot_of(uint64_t key)
{
    return (size_t)((key ^ key >> 32) * HASH_GOLDEN >> (64 - SLOT_BITS));
}

static uint64_t target_of(const uint8_t *bytes, const struct operation *operation, uint64_t size)
{
    uint32_t word = 0;
    if (size == sizeof word)
        memcpy(&word, bytes + operation->length - size, sizeof word);
    int64_t distance = size == 1 ? (int8_t)bytes[operation->length - 1] : (int32_t)le32toh(word);
    return size ? operation->address + operation->length + (uint64_t)distance : 0;
}

// No head begins with another, so the first that is found is the right one.
bool x86_memo_recall(struct cursor bytes, struct operation *operation)
{
    const struct memo *memo = own;
    if (!memo || cursor_left(&bytes) < ZYDIS_MAX_INSTRUCTION_LENGTH)
        return false;
    for (unsigned head = 1; head <= MAX_HEAD; head++) {
        uint64_t key = key_of(bytes.at, head), address = operation->address;
        if (memo->keys[slot_of(key)] != key)
            continue;
        const struct operation *known = &memo->operations[slot_of(key)];
        *operation = *known;
        operation->address = address;
        operation->target = target_of(bytes.at, operation, known->target);
        return true;
    }
    return false;
}

void x86_memo_learn(struct cursor bytes, const ZydisDecodedInstruction *info,
                    const struct operation *operation)
{
    unsigned head = info->raw.disp.size     ? info->raw.disp.offset
                    : info->raw.imm[0].size ? info->raw.imm[0].offset
                                            : info->length;
    bool is_relative = operation_is_direct(operation) || operation->through_slot ||
                       operation->table_role == TABLE_ADDRESS ||
                       (operation->transfer == TRANSFER_CALL && info->raw.imm[0].is_relative);
    unsigned size = is_relative ? info->length - head : 0;
    // 3DNow! has its opcode last.
    if (head > MAX_HEAD || cursor_left(&bytes) < ZYDIS_MAX_INSTRUCTION_LENGTH ||
        info->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW ||
        operation->table_role == TABLE_ABSOLUTE || (is_relative && size != 1 && size != 4))
        return;
    if (!own) {
        static pthread_once_t once = PTHREAD_ONCE_INIT;
        pthread_once(&once, make_owner);
        if (!has_owner)
            return;
        pthread_setspecific(owner, own = NEW(struct memo));
    }
    uint64_t key = key_of(bytes.at, head);
    own->keys[slot_of(key)] = key;
    own->operations[slot_of(key)] = *operation;
    own->operations[slot_of(key)].target = size;
}
