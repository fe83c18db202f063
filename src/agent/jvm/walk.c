#include "agent/jvm/walk.h"

#include "agent/jvm/frame.h"
#include "agent/jvm/names.h"
#include "base/hash.h"

#define UNWALKED(why) "<java unwalked: " why ">"

enum {
    IS_INLINED = 1 << 30 // beside a frame's number in the cache
};

struct mixed_walk {
    struct stack *stack;
    struct frame_owner owner;
    const char *failure; // why Java frames are missing, as a label
    bool is_full;
};

static void add(struct mixed_walk *walk, uint64_t frame)
{
    struct stack *stack = walk->stack;
    if (stack->count + 2 < stack->capacity) // the label of a failure and the root always fit
        stack->frames[stack->count++] = frame;
    else if (stack_replace(stack, stack->count, stack->count, (uint64_t[]){frame, 0, 0}, 3))
        stack->count -= 2;
    else
        walk->is_full = true;
}

static uint64_t named(uint32_t number)
{
    return number ? frame_make(FRAME_NAMED, number) : frame_make(FRAME_UNKNOWN, 0);
}

// No two compilations have one number, so the cache is never stale.
static void add_compiled(struct mixed_walk *walk, const struct frame *frame)
{
    const struct code *code = &frame->code;
    uint64_t place = hash_pair((uint32_t)peek_int(code->blob + layout.compiled_id), frame->pc);
    uint32_t known, depth = 0;
    while ((known = names_recall(hash_pair(place, depth)))) {
        add(walk, named(known & (IS_INLINED - 1)));
        if (!(known & IS_INLINED))
            return;
        depth++;
    }
    uint32_t number = frame->pc < code_frame_complete(code) ? 0 : code_find_scope(code, frame->pc);
    for (uint32_t i = 0; !i || number; i++) {
        struct scope scope = code_read_scope(code, number);
        struct method method;
        number = scope.outer;
        if (i < depth)
            continue;
        known =
            method_read(scope.method, &method) ? method_frame(&method, scope.bytecode, number) : 0;
        add(walk, named(known));
        if (known)
            names_remember(hash_pair(place, i), known | (number ? IS_INLINED : 0));
    }
}

// The routines that stand in for methods share a few blobs, so only the call tells which it is.
static uint32_t name_stub(const struct code *code, uintptr_t return_address)
{
    char name[CODE_MAX_NAME], buffer[2 * CODE_MAX_NAME];
    code_name(code, name);
    bool is_routine = strstr(name, "StubRoutines") != NULL;
    uintptr_t target = is_routine && return_address ? frame_call_target(return_address) : 0;
    uint64_t key = XXH64(name, strlen(name), hash_pair(target, 0));
    uint32_t number = names_recall(key);
    if (number)
        return number;
    const char *detail = is_routine ? layout_routine_at(target) : name;
    struct fixed_text label = fixed_text_in(buffer, sizeof buffer);
    fixed_text_add(&label, is_routine && target ? "<jvm intrinsic" : "<jvm stub");
    fixed_text_add(&label, detail ? ": " : "");
    fixed_text_add(&label, detail ? detail : "");
    fixed_text_add(&label, ">");
    if ((number = names_of_label(buffer)))
        names_remember(key, number);
    return number;
}

// `return_address` is 0 if the caller is not known.
static void add_frame(struct mixed_walk *walk, const struct frame *frame, uintptr_t return_address)
{
    if (frame->code.kind == CODE_COMPILED)
        add_compiled(walk, frame);
    else if (frame_is_frozen(frame))
        add(walk, named(names_of_label("<frames of a virtual thread>")));
    else if (frame->code.kind == CODE_STUB)
        add(walk, named(name_stub(&frame->code, return_address)));
    else if (frame->method.body)
        add(walk, named(method_frame(&frame->method, frame->bytecode, false)));
    else if (frame->code.kind == CODE_INTERPRETER)
        add(walk, named(names_of_label("<jvm interpreter>")));
}

static bool fail(struct mixed_walk *walk, const struct frame *at)
{
    const struct code *code = &at->code;
    walk->failure = walk->is_full                    ? UNWALKED("too deep")
                    : code->kind == CODE_COMPILED    ? UNWALKED("odd compiled frame")
                    : code->kind == CODE_INTERPRETER ? UNWALKED("half-built interpreter frame")
                    : code->kind != CODE_STUB        ? UNWALKED("unknown code")
                    : code_is_named(code, "Deopt") || code_is_named(code, "Uncommon")
                        ? UNWALKED("deoptimization")
                    : frame_is_frozen(at) ? UNWALKED("virtual thread")
                                          : UNWALKED("stub without a frame");
    return false;
}

// Finds the first whole frame of Java's where the native walk has ended.
static bool enter_java(struct mixed_walk *walk, const struct generated_code *reached,
                       uintptr_t anchor, struct frame *frame)
{
    const struct frame_owner *owner = &walk->owner;
    const uint64_t *values = reached->registers.values;
    struct frame first = {values[REGISTER_PC], values[REGISTER_SP], values[REGISTER_FP]};
    bool is_anchored = frame_at_anchor(owner, anchor, frame) && frame->sp >= first.sp &&
                       frame_leads_on(owner, frame);
    if (!reached->was_reached) {
        add(walk, named(names_of_label("<native frames missing>")));
        return is_anchored || fail(walk, frame);
    }
    if (is_anchored)
        return true;
    *frame = first;
    if (!reached->was_interrupted && frame_settle(owner, frame) &&
        (frame->code.frame_size || frame->code.kind != CODE_STUB) && frame_leads_on(owner, frame))
        return true;
    bool has_caller = frame_find_first_caller(owner, &reached->registers, &first, frame);
    add_frame(walk, &first, has_caller ? frame->pc : 0);
    return has_caller || fail(walk, &first);
}

// Leaves `frame` at the entry from native code.
static bool cross_java(struct mixed_walk *walk, struct frame *frame)
{
    for (struct frame caller; !frame_is_entry(frame); *frame = caller) {
        bool has_caller = frame_find_caller(&walk->owner, frame, &caller);
        add_frame(walk, frame, has_caller ? caller.pc : 0);
        if (walk->is_full || !has_caller)
            return fail(walk, frame);
    }
    return true;
}

// Leaves out the root, and gives why the walk ended.
static enum stack_end cross_native(struct mixed_walk *walk, const struct registers *registers,
                                   struct generated_code *reached, bool at_return)
{
    struct stack *stack = walk->stack;
    *reached = (struct generated_code){code_low, code_size, .registers = *registers};
    stack->walker.generated = reached;
    stack->walker.starts_at_return = at_return;
    walk->is_full |= !stack_walk_on(stack, registers);
    stack->walker.generated = NULL;
    stack->walker.starts_at_return = false;
    return walk->is_full ? STACK_TOO_DEEP
                         : (enum stack_end)frame_address(stack->frames[--stack->count]);
}

// The JVM's own code calls some stubs too, as to flush the instruction cache. A stale word on a
// stub's stack could look like that, so a caller in Java comes first where there can be one.
static bool leave_native_stub(struct mixed_walk *walk, const struct generated_code *reached,
                              uintptr_t anchor, struct registers *caller)
{
    struct frame stub, java;
    if (!reached->was_interrupted || !frame_find_native_caller(&reached->registers, caller) ||
        (frame_find_first_caller(&walk->owner, &reached->registers, &stub, &java) &&
         !frame_at_anchor(&walk->owner, anchor, &java)))
        return false;
    add_frame(walk, &stub, 0);
    return true;
}

static bool has_java_above(const struct mixed_walk *walk, uintptr_t anchor, uint64_t sp)
{
    uintptr_t last = anchor ? peek_word(anchor + layout.anchor_sp) : 0;
    return last > sp && last < walk->owner.stack_end;
}

static bool finish(struct mixed_walk *walk, enum stack_end end)
{
    struct stack *stack = walk->stack;
    uint64_t root = frame_make(FRAME_ROOT, end);
    return stack_replace(stack, stack->count, stack->count, &root, 1) &&
           (!walk->failure || walk_add_outermost(stack, walk->failure));
}

bool walk_with_java(struct stack *stack, const struct registers *interrupted, uintptr_t thread)
{
    struct mixed_walk walk = {stack, {thread, (uintptr_t)stack->high}};
    uintptr_t anchor = thread ? thread + layout.thread_anchor : 0;
    struct registers registers = *interrupted;
    struct generated_code reached;
    enum stack_end end;
    for (bool has_java = false;; has_java = true) {
        uint64_t sp = registers.values[REGISTER_SP];
        end = cross_native(&walk, &registers, &reached, has_java);
        if (leave_native_stub(&walk, &reached, anchor, &registers))
            end = cross_native(&walk, &registers, &reached, true);
        if (!reached.was_reached &&
            (end == STACK_COMPLETE || walk.is_full || !has_java_above(&walk, anchor, sp))) {
            if (has_java)
                end = end == STACK_COMPLETE ? STACK_JAVA_WALKED : STACK_JAVA_UNWALKED;
            if (end == STACK_JAVA_UNWALKED)
                walk.failure = UNWALKED("native callers");
            break;
        }
        struct frame frame;
        end = STACK_JAVA_UNWALKED;
        if (!enter_java(&walk, &reached, anchor, &frame) || !cross_java(&walk, &frame))
            break;
        anchor = frame_leave_java(&frame, &registers);
        if (registers.values[REGISTER_SP] <= sp) {
            fail(&walk, &frame);
            break;
        }
    }
    return finish(&walk, end);
}

bool walk_up_to_java(struct stack *stack, const struct registers *registers)
{
    struct mixed_walk walk = {stack};
    struct generated_code reached;
    enum stack_end end = cross_native(&walk, registers, &reached, false);
    walk.failure = reached.was_reached ? UNWALKED("handling a fault") : NULL;
    return finish(&walk, walk.failure ? STACK_JAVA_UNWALKED : end);
}

bool walk_add_outermost(struct stack *stack, const char *label)
{
    uint64_t frame = named(names_of_label(label));
    return stack_replace(stack, stack->count - 1, stack->count - 1, &frame, 1);
}
