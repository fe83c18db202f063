# Code that may run in a signal handler, which both the agent and the commands use.
set(signal_safe
    base/descriptors.c base/environment.c base/gate.c base/hash.c base/sys.c base/sys_portable.c
    format/kept.c format/module_id.c format/records.c format/staging.c format/writer.c
    agent/counter.c agent/cpu_timer.c agent/environment.c agent/event_pace.c agent/executable.c
    agent/gauge.c agent/handover.c agent/identity.c agent/kernel.c agent/mappings.c
    agent/own_calls.c agent/paths.c agent/perf_map.c agent/perf_clock.c agent/plan.c agent/schedule.c
    agent/settings.c mpi/exchange.c mpi/library.c mpi/rank.c)
file(GLOB unwinder RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS unwind/*.c)
list(APPEND signal_safe ${unwinder})
if(SONDE_PROCESSOR STREQUAL mips AND CMAKE_SIZEOF_VOID_P EQUAL 4)
    list(APPEND signal_safe base/wide_atomics.c)
endif()
keep_own_sources(signal_safe)

include(../cmake/Agent.cmake)
if(SONDE_AGENT_ONLY)
    return()
endif()

file(GLOB analysis RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS
     base/*.c format/*.c binary/*.c binary/*/*.c external/*.c events/*.c blocked/*.c
     record/*.c team/*.c clock/*.c trace/*.c profile/*.c summary/*.c views/*.c findings/*.c
     output/*.c
     serve/*.c import/*.c)
file(GLOB front_ends RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS compat/*/*.c)
list(REMOVE_ITEM analysis ${signal_safe} base/wide_atomics.c)
keep_own_sources(analysis)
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

foreach(file abi.h adapter.c)
    configure_file(mpi/${file} ${PROJECT_BINARY_DIR}/${SONDE_AGENT_DIRECTORY}/${file} COPYONLY)
endforeach()

# For bench/run and the tests.
add_executable(generate EXCLUDE_FROM_ALL ../bench/generate.c ../bench/generate_trace.c
               agent/mpi/events.c)
target_link_libraries(generate PRIVATE sonde-core)
set_target_properties(generate PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
