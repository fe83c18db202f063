// writer.c and reader.c under the C11 memory model, in the mode that BUFFERED (0 or 1) selects.
//
// One thread writes a record and ends. A second takes its stream over, fills the chunk, seals it
// and writes into the next, which in the buffered mode reuses the buffer. Meanwhile a third settles
// the file and a reader scans it; since any thread may stall for good, that covers a killed
// process. It shows that nothing races, that the reader finds no damage, no false record and no gap
// in the sequence, and that in the end the file has every record.
//
// Assumed of the kernel: one pwrite is seen before the next, and `committed` and `seal`, which are
// one aligned word, do not tear. The other words of a pwrite arrive in any order.

#define THREADS 4
#include "../base/memory_model.pml"

#define CHUNKS 2
#define CAPACITY 2 // records; the first shares a block of 64 bytes with the header
#define RECORDS 3
#define RECORD(chunk, index) ((chunk) * CAPACITY + (index) + 1)

// The file. Another process reads it whenever it likes, so every word counts as atomic.
#define MAGIC(chunk) (7 * (chunk))
#define FIELDS(chunk) (MAGIC(chunk) + 1)
#define PAYLOAD(chunk, index) (MAGIC(chunk) + 2 + (index))
#define SEAL(chunk) (MAGIC(chunk) + 4) // its value is the count that it is right for
#define COMMITTED(chunk) (MAGIC(chunk) + 5)

// The stream and its buffer.
#define USED 14
#define CURRENT 15 // the chunk's number plus 1, or 0
#define FLUSHED 16
#define ANNOUNCED 17
#define BUFFER_SEAL 18
#define BUFFER_PAYLOAD(index) (19 + (index))
#define BUFFER_COMMITTED 21

#define FILE_LOCK 0
#define POOL_LOCK 1 // the agent's, for the list of free threads
bool stream_is_free;

inline acquire(which)
{
    if
    :: lock(which, LOCK_TRY)
    :: lock(which, LOCK_WAIT)
    fi
}

inline write_new_bytes()
{
    if
    :: !announced && HEADER_FIRST ->
        fence(RELEASE);
        store(MAGIC(chunk), 1, RELAXED);
        store(FIELDS(chunk), 1, RELAXED)
    :: else
    fi;
    fence(RELEASE);
    do
    :: flushed < count ->
        atomic {
            plain_read(BUFFER_PAYLOAD(flushed), word);
            store(PAYLOAD(chunk, flushed), word, RELAXED);
            flushed++
        }
    :: else -> break
    od;
    atomic {
        fence(RELEASE);
        if
        :: !announced && !HEADER_FIRST ->
            store(MAGIC(chunk), 1, RELAXED);
            store(FIELDS(chunk), 1, RELAXED)
        :: else
        fi;
        if
        :: count != LATEST(COMMITTED(chunk)) -> store(COMMITTED(chunk), count, RELAXED)
        :: else
        fi;
        if
        :: seal -> store(SEAL(chunk), seal, RELEASE)
        :: else
        fi
    }
}

inline write_buffer()
{
    plain_read(CURRENT, chunk);
    if
    :: BUFFERED && chunk ->
        atomic {
            chunk--;
            load(BUFFER_COMMITTED, FLUSH_LOAD, count);
            plain_read(FLUSHED, flushed);
            plain_read(ANNOUNCED, announced);
            plain_read(BUFFER_SEAL, seal);
            assert(flushed <= count)
        }
        write_new_bytes();
        atomic { plain_write(ANNOUNCED, 1); plain_write(FLUSHED, count) }
    :: else
    fi;
    atomic { chunk = 0; count = 0; flushed = 0; announced = 0; seal = 0; word = 0 }
}

inline seal_chunk(number)
{
#if BUFFERED
    plain_write(BUFFER_SEAL, used);
    write_buffer()
#else
    store(SEAL(number), used, SEAL_STORE)
#endif
}

inline fill_header(number)
{
#if BUFFERED
    plain_write(BUFFER_SEAL, 0);
    store(BUFFER_COMMITTED, 0, RELAXED);
#else
    store(FIELDS(number), 1, RELAXED);
    store(MAGIC(number), 1, MAGIC_STORE);
#endif
    atomic {
        plain_write(CURRENT, number + 1);
        plain_write(FLUSHED, 0);
        plain_write(ANNOUNCED, 0);
        plain_write(USED, 0);
        used = 0
    }
}

inline write_record(number)
{
    plain_read(USED, used);
    if
    :: number % CAPACITY == 0 -> // stream_start_chunk
        acquire(FILE_LOCK);
        if
        :: number -> seal_chunk(number / CAPACITY - 1)
        :: else
        fi;
        fill_header(number / CAPACITY);
        unlock(FILE_LOCK, LOCK_RELEASE)
    :: else
    fi;
    fence(RESERVE_FENCE);
    plain_write(USED, used + 1);
#if BUFFERED
    plain_write(BUFFER_PAYLOAD(used), number + 1);
    store(BUFFER_COMMITTED, used + 1, COMMIT_STORE)
#else
    store(PAYLOAD(number / CAPACITY, used), number + 1, RELAXED);
    store(COMMITTED(number / CAPACITY), used + 1, COMMIT_STORE)
#endif
}

#define WRITER_LOCALS byte age, used, chunk, count, flushed, announced, seal, word

proctype first_thread(byte me)
{
    WRITER_LOCALS;
    write_record(0);
    acquire(POOL_LOCK);
    stream_is_free = true;
    unlock(POOL_LOCK, LOCK_RELEASE)
}

proctype next_thread(byte me)
{
    WRITER_LOCALS;
    byte record = 1;
    stream_is_free;
    acquire(POOL_LOCK);
    unlock(POOL_LOCK, LOCK_RELEASE);
    do
    :: record < RECORDS -> write_record(record); record++
    :: else -> break
    od;
    acquire(FILE_LOCK); // stream_flush
    write_buffer();
    unlock(FILE_LOCK, LOCK_RELEASE);
    assert(LATEST(SEAL(0)) == CAPACITY && LATEST(COMMITTED(1)) == RECORDS - CAPACITY)
}

proctype settler(byte me)
{
    WRITER_LOCALS;
    acquire(FILE_LOCK);
    write_buffer();
    unlock(FILE_LOCK, LOCK_RELEASE)
}

// The reader's positions are blocks: a chunk's header with its first record, then its second.
#define BLOCKS (2 * CHUNKS)

inline read_header(block)
{
    valid = false;
    if
    :: block % 2 == 0 -> load(MAGIC(block / 2), MAGIC_LOAD, word)
    :: else -> word = 0
    fi;
    if
    :: word ->
        load(FIELDS(block / 2), RELAXED, valid);
        assert(valid || BUFFERED) // in a mapping, the magic vouches for the fields
    :: else
    fi
}

inline is_used(block)
{
    read_header(block);
    if
    :: valid -> word = 1
    :: else ->
        if // it is enough that any one word is not zero
        :: load(PAYLOAD(block / 2, block % 2), RELAXED, word)
        :: block % 2 == 0 -> load(COMMITTED(block / 2), RELAXED, word)
        :: block % 2 == 0 -> load(SEAL(block / 2), RELAXED, word)
        fi
    fi
}

inline find_used()
{
    limit = BLOCKS;
    at = position;
    do
    :: at < limit ->
        is_used(at);
        if
        :: word -> atomic { limit = at; fence(FOUND_FENCE); at = (LOOK_AGAIN -> position : limit) }
        :: else -> at++
        fi
    :: else -> break
    od;
    position = limit
}

proctype reader(byte me)
{
    byte age, word, valid, position, at, limit, sequence, seal, count;
    do
    :: find_used();
        if
        :: position == BLOCKS -> break
        :: else
        fi;
        read_header(position);
        assert(valid); // else it is called damage
        assert(position / 2 == sequence);
        load(SEAL(sequence), SEAL_LOAD, seal);
        load(COMMITTED(sequence), COMMITTED_LOAD, count);
        assert(!seal || seal == count);
        do
        :: count ->
            atomic {
                count--;
                load(PAYLOAD(sequence, count), RELAXED, word);
                assert(word == RECORD(sequence, count))
            }
        :: else -> break
        od;
        atomic { sequence++; position = position + 2; seal = 0; word = 0 }
    od
}

init
{
    atomic {
        choose_weakening();
        run first_thread(0);
        run next_thread(1);
        run settler(2);
        run reader(3)
    }
}
