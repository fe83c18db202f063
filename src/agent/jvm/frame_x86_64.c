#include "agent/jvm/frame.h"

#include <string.h>

#include "base/memory.h"

#define WORD ((uintptr_t)sizeof(uintptr_t))

// In words from the frame pointer.
enum {
    SLOT_RETURN = 1,
    SLOT_CALLERS_SP = -1, // these are the interpreter's
    SLOT_METHOD = -3,
    SLOT_BYTECODE = -8,
    SLOT_CALL_WRAPPER = -6, // of an entry
};

enum {
    STEPS_TO_BELIEVE = 3,
    ENTRY_BEFORE = 192, // bytes of the stub that calls Java, around its call
    ENTRY_AFTER = 96,
    MAX_ARGUMENTS = 4,
    MAX_PUSHED = 32,     // words that code puts below its frame for a moment
    MAX_PROLOGUE = 48,   // bytes
    MAX_LOCALS = 1 << 19 // bytes
};

static uintptr_t slot(uintptr_t base, int words)
{
    return peek_word(base + (uintptr_t)words * WORD);
}

static int bytecode_slot(void)
{
    return SLOT_BYTECODE + (layout.release < 9); // which had no slot for the class
}

static bool is_on_stack(const struct frame_owner *owner, uintptr_t sp, uintptr_t address)
{
    return address >= sp && address < owner->stack_end && address % WORD == 0;
}

static bool take_bytecode(struct frame *frame, uintptr_t pointer)
{
    bool is_inside = pointer - frame->method.code < frame->method.code_size;
    frame->bytecode = is_inside ? (int)(pointer - frame->method.code) : 0;
    return is_inside;
}

// A native method has no bytecode, and Java 8 keeps an index for it during a collection.
static bool settle_interpreted(const struct frame_owner *owner, struct frame *frame)
{
    if (!is_on_stack(owner, frame->sp + (uintptr_t)-bytecode_slot() * WORD, frame->fp) ||
        !method_read(slot(frame->fp, SLOT_METHOD), &frame->method))
        return false;
    uintptr_t pointer = slot(frame->fp, bytecode_slot());
    return take_bytecode(frame, pointer) || !frame->method.code_size ||
           pointer < frame->method.code_size;
}

static uintptr_t continuation_of(const struct frame_owner *owner)
{
    return owner->thread && layout.thread_continuation && layout.continuation_return
               ? peek_word(owner->thread + layout.thread_continuation)
               : 0;
}

bool frame_settle(const struct frame_owner *owner, struct frame *frame)
{
    frame->code = code_at(frame->pc);
    frame->method.body = 0;
    if (frame->code.kind == CODE_NONE || !is_on_stack(owner, 0, frame->sp))
        return false;
    if (frame->code.kind == CODE_INTERPRETER)
        return settle_interpreted(owner, frame);
    if (frame->code.kind == CODE_ENTRY)
        return is_on_stack(owner, frame->sp, frame->fp) &&
               is_on_stack(owner, frame->fp, slot(frame->fp, SLOT_CALL_WRAPPER));
    if (frame->code.kind != CODE_COMPILED)
        return true;
    if (layout.continuation_return && frame->pc == peek_word(layout.continuation_return) &&
        continuation_of(owner) > frame->sp) // the first frame's arguments may lie between
        frame->sp = continuation_of(owner);
    if (code_is_appendix(&frame->code, frame->pc))
        frame->pc = peek_word(frame->sp +
                              (uintptr_t)peek_int(frame->code.blob + layout.compiled_original_pc));
    return frame->code.frame_size && code_at(frame->pc).blob == frame->code.blob;
}

bool frame_is_entry(const struct frame *frame)
{
    return frame->code.kind == CODE_ENTRY ||
           (frame->code.kind == CODE_STUB && code_is_named(&frame->code, "pcall")); // Panama's
}

bool frame_is_frozen(const struct frame *frame)
{
    return frame->code.kind == CODE_STUB && code_is_named(&frame->code, "continuation");
}

static struct frame above(uintptr_t base)
{
    return (struct frame){slot(base, SLOT_RETURN), base + 2 * WORD, slot(base, 0)};
}

static struct frame above_size(uintptr_t sp, uintptr_t size)
{
    return above(sp + size - 2 * WORD);
}

bool frame_find_caller(const struct frame_owner *owner, const struct frame *frame,
                       struct frame *caller)
{
    uintptr_t continuation = frame_is_frozen(frame) ? continuation_of(owner) : 0;
    if (continuation)
        *caller = (struct frame){peek_word(layout.continuation_return), continuation};
    else if (frame->code.frame_size)
        *caller = above_size(frame->sp, frame->code.frame_size);
    else if (is_on_stack(owner, frame->sp, frame->fp))
        *caller = above(frame->fp);
    else
        return false;
    if (frame->code.kind == CODE_INTERPRETER) // which has put its locals into the caller's frame
        caller->sp = slot(frame->fp, SLOT_CALLERS_SP);
    return caller->sp + (continuation != 0) > frame->sp && frame_settle(owner, caller);
}

static struct registers registers_of(struct frame frame)
{
    return (struct registers){
        {[REGISTER_PC] = frame.pc, [REGISTER_SP] = frame.sp, [REGISTER_FP] = frame.fp},
        1U << REGISTER_PC | 1U << REGISTER_SP | 1U << REGISTER_FP};
}

uintptr_t frame_leave_java(const struct frame *entry, struct registers *caller)
{
    *caller = registers_of(above(entry->fp));
    return entry->code.kind == CODE_ENTRY
               ? slot(entry->fp, SLOT_CALL_WRAPPER) + layout.wrapper_anchor
               : 0;
}

bool frame_leads_on(const struct frame_owner *owner, const struct frame *frame)
{
    struct frame callee = *frame, caller;
    for (int i = 0; i < STEPS_TO_BELIEVE && !frame_is_entry(&callee); i++, callee = caller)
        if (!frame_find_caller(owner, &callee, &caller))
            return i && frame_is_frozen(&callee);
    return true;
}

bool frame_at_anchor(const struct frame_owner *owner, uintptr_t anchor, struct frame *frame)
{
    *frame = (struct frame){.sp = anchor ? peek_word(anchor + layout.anchor_sp) : 0};
    if (!frame->sp || !is_on_stack(owner, 0, frame->sp))
        return false;
    frame->fp = peek_word(anchor + layout.anchor_fp);
    frame->pc = peek_word(anchor + layout.anchor_pc);
    if (!frame->pc)
        frame->pc = slot(frame->sp, -1);
    return frame_settle(owner, frame);
}

static bool has_bytes(uintptr_t address, const char *bytes)
{
    for (; *bytes; bytes++)
        if (peek_u8(address++) != (uint8_t)*bytes)
            return false;
    return true;
}

uintptr_t frame_call_target(uintptr_t pc)
{
    if (has_bytes(pc - 13, "\x49\xba") && has_bytes(pc - 3, "\x41\xff\xd2")) // by way of r10
        return peek_word(pc - 11);
    return peek_u8(pc - 5) == 0xe8 ? pc + (uintptr_t)peek_int(pc - 4) : 0;
}

static bool follows_call(uintptr_t pc)
{
    return peek_u8(pc - 5) == 0xe8 || (peek_u8(pc - 2) == 0xff && peek_u8(pc - 1) >> 3 == 0x1a);
}

// Takes a guess for the caller if it holds up.
static bool try_caller(const struct frame_owner *owner, struct frame guess, struct frame *caller)
{
    *caller = guess;
    return frame_settle(owner, caller) &&
           (caller->code.kind == CODE_INTERPRETER || follows_call(caller->pc) ||
            frame_is_frozen(caller)) &&
           frame_leads_on(owner, caller);
}

// The code has pushed that many words, and has left fp alone.
static struct frame at_depth(const struct frame *frame, int words)
{
    return (struct frame){slot(frame->sp, words), frame->sp + (uintptr_t)(words + 1) * WORD,
                          frame->fp};
}

// Compiled code may have pushed a stub's arguments below its own frame.
static bool try_past_arguments(const struct frame_owner *owner, struct frame guess,
                               struct frame *caller)
{
    for (int words = 0; words <= MAX_ARGUMENTS; words++, guess.sp += WORD)
        if (try_caller(owner, guess, caller))
            return true;
    return false;
}

// The barrier at a method's entry leaves a word between its frame and its return address.
static struct frame above_stub(uintptr_t fp)
{
    struct frame frame = above(slot(fp, SLOT_RETURN) == UINTPTR_MAX ? fp + WORD : fp);
    frame.fp = slot(fp, 0);
    return frame;
}

static bool has_called(const struct frame *caller, const struct code *code)
{
    return code->blob && code_at(frame_call_target(caller->pc)).blob == code->blob;
}

// For code that has no frame of a known size.
static bool guess_caller(const struct frame_owner *owner, const struct frame *frame,
                         struct frame *caller)
{
    // The frame pointer is the code's own if the call above it came here, and else a caller's.
    bool has_chain = is_on_stack(owner, frame->sp, frame->fp);
    struct frame chained = has_chain ? above_stub(frame->fp) : (struct frame){0};
    bool is_own = has_chain && frame->code.kind == CODE_STUB &&
                  (has_called(&chained, &frame->code) || chained.sp > frame->fp + 2 * WORD);
    if (is_own && try_past_arguments(owner, chained, caller))
        return true;
    for (int words = 0; words < MAX_PUSHED; words++) {
        struct frame guess = at_depth(frame, words);
        if (guess.sp == chained.sp && try_caller(owner, chained, caller))
            return true;
        if (frame->code.kind == CODE_STUB && code_at(guess.pc).kind == CODE_COMPILED &&
                    has_called(&guess, &frame->code)
                ? try_past_arguments(owner, guess, caller)
                : try_caller(owner, guess, caller))
            return true;
    }
    return false;
}

// Whether only the poll for a safepoint is left before the return.
static bool is_leaving(uintptr_t pc)
{
    static const struct {
        const char *start;
        uintptr_t size;
    } parts[] = {
        {"\x49\x3b\x67", 4}, {"\x49\x3b\xa7", 7}, // cmp rsp, [r15 + N]
        {"\x0f\x87", 6},                          // ja
        {"\x4d\x8b\x97", 7},                      // mov r10, [r15 + N]
        {"\x41\x85\x02", 3}, {"\x85\x05", 6},     // test
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (has_bytes(pc, parts[i].start))
            pc += parts[i].size;
    return peek_u8(pc) == 0xc3;
}

// Whether a prologue that ends at `complete` has made room for the frame before `pc`.
static bool has_made_room(uintptr_t pc, uintptr_t complete)
{
    for (uintptr_t at = pc - 4; complete - at < MAX_PROLOGUE; at--)
        if (has_bytes(at, "\x48\x83\xec") || has_bytes(at, "\x48\x81\xec")) // sub rsp, N
            return true;
    return false;
}

static bool find_caller_of_sized(const struct frame_owner *owner, const struct frame *frame,
                                 struct frame *caller)
{
    uintptr_t pc = frame->pc, size = frame->code.frame_size;
    uintptr_t complete = code_frame_complete(&frame->code);
    if (peek_u8(pc) == 0x5d && try_caller(owner, above(frame->sp), caller)) // pop rbp
        return true;
    if (is_leaving(pc) || (pc < complete && !has_made_room(pc, complete)))
        return guess_caller(owner, frame, caller);
    if (pc < complete && (has_bytes(pc, "\x48\x89\x6c\x24") || has_bytes(pc, "\x48\x89\xac\x24")))
        return try_caller(owner, at_depth(frame, (int)(size / WORD) - 1),
                          caller); // rbp is not saved yet
    if (try_caller(owner, above_size(frame->sp, size), caller) ||
        try_caller(owner, at_depth(frame, 0), caller))
        return true;
    for (uintptr_t words = 1; words < MAX_PUSHED; words++)
        if (try_caller(owner, above_size(frame->sp + words * WORD, size), caller))
            return true;
    return guess_caller(owner, frame, caller);
}

static uintptr_t value_of(const struct registers *registers, int number)
{
    return registers->known >> number & 1 ? (uintptr_t)registers->values[number] : 0;
}

// Around a call the interpreter and the adapters keep the caller's sp in a register, and move the
// return address between another and the top of the stack.
static bool try_moved(const struct frame_owner *owner, const struct frame *frame,
                      uintptr_t callers_sp, uintptr_t return_address, struct frame *caller)
{
    if (!is_on_stack(owner, frame->sp, callers_sp) || callers_sp - frame->sp > MAX_LOCALS)
        return false;
    bool has_pushed_fp = slot(frame->sp, 0) == frame->fp;
    return try_caller(owner, (struct frame){return_address, callers_sp, frame->fp}, caller) ||
           try_caller(owner, (struct frame){slot(frame->sp, has_pushed_fp), callers_sp, frame->fp},
                      caller);
}

// While a method is entered, rbx has it, and r13 the caller's sp until that is pushed.
static bool find_caller_of_entered(const struct frame_owner *owner,
                                   const struct registers *registers, struct frame *frame,
                                   struct frame *caller)
{
    uintptr_t method = value_of(registers, DWARF_RBX), r13 = value_of(registers, DWARF_R13);
    if (!method_is_current(method))
        return false;
    method_read(method, &frame->method);
    frame->bytecode = 0;
    if (frame->fp - frame->sp > (uintptr_t)-bytecode_slot() * WORD)
        return try_moved(owner, frame, r13, value_of(registers, DWARF_RAX), caller);
    struct frame guess = above(frame->fp);
    guess.sp = frame->fp == frame->sp ? r13 : slot(frame->fp, SLOT_CALLERS_SP);
    return try_caller(owner, guess, caller);
}

static bool find_caller_of_interpreted(const struct frame_owner *owner,
                                       const struct registers *registers, struct frame *frame,
                                       struct frame *caller)
{
    uintptr_t r13 = value_of(registers, DWARF_R13);
    struct frame whole = *frame;
    bool is_whole = settle_interpreted(owner, &whole);
    int saved = whole.bytecode;
    // Only a call stores the place in the bytecode; between calls it is in r13.
    if (!is_whole || !take_bytecode(&whole, r13)) {
        if (find_caller_of_entered(owner, registers, frame, caller))
            return true;
        frame->method.body = 0;
        if (try_moved(owner, frame, value_of(registers, DWARF_RBX), r13, caller)) // it returns
            return true;
        whole.bytecode = saved;
    }
    if (!is_whole)
        return guess_caller(owner, frame, caller);
    *frame = whole;
    return frame_find_caller(owner, frame, caller);
}

bool frame_find_first_caller(const struct frame_owner *owner, const struct registers *registers,
                             struct frame *frame, struct frame *caller)
{
    *frame = (struct frame){value_of(registers, REGISTER_PC), value_of(registers, REGISTER_SP),
                            value_of(registers, REGISTER_FP)};
    frame->code = code_at(frame->pc);
    if (frame->code.kind == CODE_INTERPRETER)
        return find_caller_of_interpreted(owner, registers, frame, caller);
    if (frame->code.frame_size)
        return find_caller_of_sized(owner, frame, caller);
    if (frame->code.kind != CODE_STUB)
        return guess_caller(owner, frame, caller);
    uintptr_t rax = value_of(registers, DWARF_RAX);
    if (code_is_named(&frame->code, "I2C/C2I") &&
        try_moved(owner, frame, value_of(registers, DWARF_R13), rax, caller))
        return true;
    if (guess_caller(owner, frame, caller))
        return true;
    // The short stub that calls Java is an entry all along, not only where the call returns.
    *caller = (struct frame){peek_word(layout.entry_return), frame->sp, frame->fp};
    return code_is_named(&frame->code, "StubRoutines") &&
           frame->pc - (caller->pc - ENTRY_BEFORE) < ENTRY_BEFORE + ENTRY_AFTER &&
           frame_settle(owner, caller);
}

bool frame_find_native_caller(const struct registers *registers, struct registers *caller)
{
    struct code code = code_at(value_of(registers, REGISTER_PC));
    uintptr_t sp = value_of(registers, REGISTER_SP), pc = slot(sp, 0);
    *caller = registers_of((struct frame){pc, sp + WORD, value_of(registers, REGISTER_FP)});
    return code.kind == CODE_STUB && !code.frame_size && layout_is_in_library(pc);
}
