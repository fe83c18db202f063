# Code that may run in a signal handler, which both the agent and the commands use.
set(signal_safe
    base/descriptors.c base/gate.c base/hash.c base/sys.c
    format/kept.c format/module_id.c format/records.c format/staging.c format/writer.c
    unwind/analysis_x86_64.c unwind/cfi.c unwind/code_module.c unwind/eh_frame.c
    unwind/expression.c unwind/recipe.c unwind/recipe_cache.c unwind/symbolic_x86_64.c
    unwind/skid.c unwind/walk.c
    agent/counter.c agent/cpu_timer.c agent/environment.c agent/event_pace.c agent/executable.c
    agent/gauge.c agent/handover.c agent/identity.c agent/kernel.c agent/mappings.c
    agent/own_calls.c agent/paths.c agent/perf_map.c agent/perf_clock.c agent/plan.c agent/schedule.c
    agent/settings.c mpi/exchange.c mpi/library.c mpi/rank.c)

file(GLOB analysis RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS
     base/*.c format/*.c binary/*.c binary/*/*.c external/*.c events/*.c blocked/*.c
     record/*.c team/*.c clock/*.c trace/*.c profile/*.c summary/*.c views/*.c output/*.c
     serve/*.c import/*.c)
file(GLOB front_ends RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS compat/*/*.c)
list(REMOVE_ITEM analysis ${signal_safe} base/sys_portable.c base/wide_atomics.c)
if(ZYDIS_LIBRARY)
    list(REMOVE_ITEM analysis binary/sets/without_zydis.c)
else()
    list(FILTER analysis EXCLUDE REGEX "^binary/sets/x86")
endif()
file(GLOB commands RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS cli/*.c cli/*/*.c)
list(REMOVE_ITEM commands cli/sampler_main.c)

if(viewer_files)
    set_source_files_properties(serve/page.c PROPERTIES OBJECT_DEPENDS "${viewer_files}"
                                COMPILE_DEFINITIONS VIEWER_DIRECTORY="${viewer_directory}")
endif()

# Makes the library NAME-core and the executable NAME, compiled and linked with the other arguments.
function(add_sonde name)
    add_library(${name}-core STATIC ${signal_safe} ${analysis} ${front_ends})
    target_compile_options(${name}-core PUBLIC ${ARGN})
    target_link_options(${name}-core PUBLIC ${ARGN})
    target_link_libraries(${name}-core PUBLIC ${DW_LIBRARY} ${ELF_LIBRARY} ${ZYDIS_LIBRARY}
                          ${IBERTY_LIBRARY} ${ZLIB_LIBRARY} ${ZSTD_LIBRARY} ${LZMA_LIBRARY}
                          ${optional_libraries}
                          Threads::Threads m ${CMAKE_DL_LIBS})
    add_dependencies(${name}-core viewer)
    add_executable(${name} ${commands})
    target_link_libraries(${name} PRIVATE ${name}-core)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
                                             INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()

add_sonde(sonde)
if(SONDE_TESTS)
    add_sonde(sonde-sanitized -fsanitize=address,undefined -fno-sanitize-recover=all -O1 -g1)
endif()

add_executable(sonde-sampler cli/sampler_main.c)
target_link_libraries(sonde-sampler PRIVATE sonde-core)
target_link_options(sonde-sampler PRIVATE LINKER:--as-needed)
set_target_properties(sonde-sampler PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${SONDE_AGENT_DIRECTORY}
    INSTALL_RPATH_USE_LINK_PATH ON)

# Apart from link-time optimization, after which the compiler may still call these.
add_library(sonde-strings OBJECT agent/strings.c)
target_compile_options(sonde-strings PRIVATE -ffreestanding -O3
                       $<$<C_COMPILER_ID:GNU>:-fno-tree-loop-distribute-patterns>)
set_target_properties(sonde-strings PROPERTIES C_VISIBILITY_PRESET hidden
    POSITION_INDEPENDENT_CODE ON INTERPROCEDURAL_OPTIMIZATION OFF)

file(GLOB sync RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS agent/sync/*.c
     agent/mpi/*.c)
list(REMOVE_ITEM sync agent/sync/posix_locks.c)
include(../cmake/Java.cmake)
add_library(sonde-agent-objects OBJECT ${signal_safe} ${sync} ${jvm_sources}
    agent/agent.c agent/arch_x86_64.c agent/counting.c agent/exec.c agent/filter.c
    agent/interpose.c agent/loader.c agent/own_perf_map.c agent/remote.c
    agent/modules.c agent/note.c agent/pauses.c agent/prctl.c agent/recording.c agent/sample.c
    agent/sampler.c agent/seccomp.c agent/signal_actions.c agent/signal_handlers.c
    agent/signal_jumps.c agent/signal_masks.c agent/signal_restart.c agent/signal_stack.c
    agent/signal_waits.c agent/stack.c agent/syscall.c agent/thread.c agent/thread_create.c
    agent/thread_notify.c agent/user_change.c agent/weighing.c agent/withdrawal.c)
# Fortified headers would rename the functions that it wraps. Cancellation unwinds through some.
target_compile_options(sonde-agent-objects PUBLIC -U_FORTIFY_SOURCE -fasynchronous-unwind-tables
                       -ffunction-sections -fdata-sections -fno-plt)
# Link-time optimization does not see what assembly defines and refers to.
set_source_files_properties(agent/sync/entries_x86_64.c agent/mpi/entries_x86_64.c
                            PROPERTIES COMPILE_OPTIONS -fno-lto)
# Immediate binding keeps the loader out of the signal handler.
set(versions ${CMAKE_CURRENT_SOURCE_DIR}/agent/sync/versions.map)
target_link_options(sonde-agent-objects PUBLIC LINKER:--version-script=${versions}
                    LINKER:-z,now,-z,defs,-z,nodelete,--gc-sections,-Bsymbolic-functions)
target_link_libraries(sonde-agent-objects PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

# Only --locks preloads the second, so that other runs pay nothing for each mutex.
add_library(sonde-agent MODULE $<TARGET_OBJECTS:sonde-strings>)
add_library(sonde-locks-agent MODULE $<TARGET_OBJECTS:sonde-strings> agent/sync/posix_locks.c)
target_link_libraries(sonde-agent PRIVATE sonde-agent-objects)
target_link_libraries(sonde-locks-agent PRIVATE sonde-agent-objects)
set_target_properties(sonde-locks-agent PROPERTIES PREFIX locks-lib OUTPUT_NAME sonde-agent)
# A sample starts with cold caches, so it pays to have the handler's code in one piece.
include(CheckIPOSupported)
check_ipo_supported(RESULT can_optimize_at_link_time)
set_target_properties(sonde-agent-objects sonde-agent sonde-locks-agent PROPERTIES
    INTERPROCEDURAL_OPTIMIZATION ${can_optimize_at_link_time}
    C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON LINK_DEPENDS ${versions}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${SONDE_AGENT_DIRECTORY})

foreach(file abi.h adapter.c)
    configure_file(mpi/${file} ${PROJECT_BINARY_DIR}/${SONDE_AGENT_DIRECTORY}/${file} COPYONLY)
endforeach()
get_filename_component(zydis_file ${ZYDIS_LIBRARY} REALPATH)
configure_file(${zydis_file} ${PROJECT_BINARY_DIR}/${SONDE_AGENT_DIRECTORY}/libsonde-zydis.so
               COPYONLY)

# For bench/run and the tests.
add_executable(generate EXCLUDE_FROM_ALL ../bench/generate.c ../bench/generate_trace.c
               agent/mpi/events.c)
target_link_libraries(generate PRIVATE sonde-core)
set_target_properties(generate PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
