// Where HotSpot keeps things. It exports tables of its own fields and types for debuggers, so no
// header of a JDK is needed. What reads memory here needs `peek_begin`.
#pragma once

#include <link.h>

#include "agent/jvm/peek.h"

// A member's name, then the fields that have had its meaning: the first that exists holds.
// A static field gives an address, another an offset, and a type its size.
// clang-format off
#define LAYOUT_NEEDED(X) \
    X(heap_memory, "CodeHeap::_memory") \
    X(heap_map, "CodeHeap::_segmap") \
    X(heap_shift, "CodeHeap::_log2_segment_size") \
    X(space_start, "VirtualSpace::_low_boundary") \
    X(space_limit, "VirtualSpace::_high_boundary") \
    X(space_end, "VirtualSpace::_high") \
    X(block_size, "HeapBlock") \
    X(block_used, "HeapBlock::Header::_used") \
    X(blob_name, "CodeBlob::_name") \
    X(blob_size, "CodeBlob::_size") \
    X(blob_frame_size, "CodeBlob::_frame_size") \
    X(blob_frame_complete, "CodeBlob::_frame_complete_offset") \
    X(compiled_method, "nmethod::_method", "CompiledMethod::_method") \
    X(compiled_id, "nmethod::_compile_id") \
    X(compiled_original_pc, "nmethod::_orig_pc_offset") \
    X(compiled_places, "nmethod::_scopes_pcs_offset") \
    X(place_size, "PcDesc") \
    X(place_pc, "PcDesc::_pc_offset") \
    X(place_scope, "PcDesc::_scope_decode_offset") \
    X(interpreter, "AbstractInterpreter::_code") \
    X(queue_start, "StubQueue::_stub_buffer") \
    X(queue_size, "StubQueue::_buffer_limit") \
    X(entry_return, "StubRoutines::_call_stub_return_address") \
    X(wrapper_anchor, "JavaCallWrapper::_anchor") \
    X(anchor_sp, "JavaFrameAnchor::_last_Java_sp") \
    X(anchor_pc, "JavaFrameAnchor::_last_Java_pc") \
    X(anchor_fp, "JavaFrameAnchor::_last_Java_fp") \
    X(thread_anchor, "JavaThread::_anchor") \
    X(thread_object, "JavaThread::_threadObj") \
    X(thread_native, "JavaThread::_osthread", "Thread::_osthread") \
    X(native_tid, "OSThread::_thread_id") \
    X(method_body, "Method::_constMethod") \
    X(body_size, "ConstMethod") \
    X(body_pool, "ConstMethod::_constants") \
    X(body_flags, "ConstMethod::_flags", "ConstMethod::_flags._flags") \
    X(body_code_size, "ConstMethod::_code_size") \
    X(body_name, "ConstMethod::_name_index") \
    X(pool_size, "ConstantPool") \
    X(pool_length, "ConstantPool::_length") \
    X(pool_class, "ConstantPool::_pool_holder") \
    X(class_name, "Klass::_name") \
    X(class_pool, "InstanceKlass::_constants") \
    X(symbol_length, "Symbol::_length") \
    X(symbol_text, "Symbol::_body") \
    X(flags, "JVMFlag::flags", "Flag::flags") \
    X(flag_count, "JVMFlag::numFlags", "Flag::numFlags") \
    X(flag_size, "JVMFlag", "Flag") \
    X(flag_name, "JVMFlag::_name", "Flag::_name") \
    X(flag_value, "JVMFlag::_addr", "Flag::_addr") \
    X(flag_origin, "JVMFlag::_flags", "Flag::_flags")

// Those that some versions lack. They are 0 then, which none is otherwise.
#define LAYOUT_OPTIONAL(X) \
    X(version, "Abstract_VM_Version::_vm_major_version") \
    X(heaps, "CodeCache::_heaps") \
    X(only_heap, "CodeCache::_heap") \
    X(list_items, "GrowableArray<int>::_data") \
    X(blob_code, "CodeBlob::_code_begin") \
    X(blob_code_offset, "CodeBlob::_code_offset") \
    X(blob_data_offset, "CodeBlob::_data_offset") \
    X(blob_mutable, "CodeBlob::_mutable_data") \
    X(blob_relocation_size, "CodeBlob::_relocation_size") \
    X(compiled_immutable, "nmethod::_immutable_data") \
    X(compiled_places_end, "nmethod::_dependencies_offset") \
    X(compiled_scopes, "CompiledMethod::_scopes_data_begin") \
    X(compiled_scopes_offset, "nmethod::_scopes_data_offset") \
    X(compiled_metadata, "nmethod::_metadata_offset") \
    X(compiled_stubs, "nmethod::_stub_offset") \
    X(pool_source, "ConstantPool::_source_file_name_index") \
    X(class_source, "InstanceKlass::_source_file_name_index") \
    X(class_fields, "InstanceKlass::_fields") \
    X(class_field_count, "InstanceKlass::_java_fields_count") \
    X(class_field_stream, "InstanceKlass::_fieldinfo_stream") \
    X(thread_class, "vmClasses::_klasses[static_cast<int>(vmClassID::Thread_klass_knum)]", \
      "SystemDictionary::_well_known_klasses[SystemDictionary::Thread_klass_knum]") \
    X(string_class, "vmClasses::_klasses[static_cast<int>(vmClassID::String_klass_knum)]", \
      "SystemDictionary::_well_known_klasses[SystemDictionary::String_klass_knum]") \
    X(narrow_base, "CompressedOops::_base", "CompressedOops::_narrow_oop._base", \
      "Universe::_narrow_oop._base") \
    X(narrow_shift, "CompressedOops::_shift", "CompressedOops::_narrow_oop._shift", \
      "Universe::_narrow_oop._shift") \
    X(collector, "Universe::_collectedHeap") \
    X(collector_active, "CollectedHeap::_is_stw_gc_active", "CollectedHeap::_is_gc_active") \
    X(thread_continuation, "JavaThread::_cont_entry") \
    X(continuation_return, "ContinuationEntry::_return_pc")
// clang-format on

struct layout {
#define X(member, ...) uintptr_t member;
    LAYOUT_NEEDED(X)
    LAYOUT_OPTIONAL(X)
#undef X
    uintptr_t library_start, library_end;
    int release; // of Java
};

extern struct layout layout;

static inline bool layout_is_in_library(uintptr_t address)
{
    return address >= layout.library_start && address < layout.library_end;
}

// Finds the tables, which are filled only by the library's constructors. False if it has none.
bool layout_find_tables(const struct dl_phdr_info *library);
// False if something that is needed is missing.
bool layout_read(void);
// The entry of an option such as "UseZGC", or 0.
uintptr_t layout_find_flag(const char *name);
// The name of the JVM's own routine that starts there, or NULL. Signal-safe, like the next.
const char *layout_routine_at(uintptr_t address);
// Takes a number from one of HotSpot's compressed streams.
uint32_t layout_next_number(uintptr_t *stream);
