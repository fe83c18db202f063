# The libraries that are preloaded into a program. Paths are relative to src.

# Apart from link-time optimization, after which the compiler may still call these.
add_library(sonde-strings OBJECT agent/strings.c)
target_compile_options(sonde-strings PRIVATE -ffreestanding -O3
                       $<$<C_COMPILER_ID:GNU>:-fno-tree-loop-distribute-patterns>)
set_target_properties(sonde-strings PROPERTIES C_VISIBILITY_PRESET hidden
    POSITION_INDEPENDENT_CODE ON INTERPROCEDURAL_OPTIMIZATION OFF)

file(GLOB agent RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS agent/*.c)
list(REMOVE_ITEM agent ${signal_safe} agent/strings.c)
if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/agent/sync/entries_${SONDE_PROCESSOR}.c)
    set(intercepts ON)
    file(GLOB interception RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS agent/sync/*.c
         agent/mpi/*.c)
    list(APPEND agent ${interception})
    list(REMOVE_ITEM agent agent/sync/posix_locks.c agent/unintercepted.c)
    add_compile_definitions(AGENT_INTERCEPTS)
endif()
keep_own_sources(agent)
include(${CMAKE_CURRENT_LIST_DIR}/Java.cmake)

add_library(sonde-agent-objects OBJECT ${signal_safe} ${agent} ${jvm_sources})
# Fortified headers would rename the functions that it wraps. Cancellation unwinds through some.
target_compile_options(sonde-agent-objects PUBLIC -U_FORTIFY_SOURCE -fasynchronous-unwind-tables
                       -ffunction-sections -fdata-sections -fno-plt)
# Immediate binding keeps the loader out of the signal handler.
target_link_options(sonde-agent-objects PUBLIC -static-libgcc
                    LINKER:-z,now,-z,defs,-z,nodelete,--gc-sections,-Bsymbolic-functions)
# Before glibc 2.34 some wrapped functions lie in librt, which a plugin could otherwise load where
# no lookup of the agent's finds it.
target_link_libraries(sonde-agent-objects PUBLIC Threads::Threads ${CMAKE_DL_LIBS}
                      -Wl,--push-state,--no-as-needed rt -Wl,--pop-state)

add_library(sonde-agent MODULE $<TARGET_OBJECTS:sonde-strings>)
target_link_libraries(sonde-agent PRIVATE sonde-agent-objects)
set(agents sonde-agent)
if(intercepts)
    # Only --locks preloads the second, so that other runs pay nothing for each mutex.
    add_library(sonde-locks-agent MODULE $<TARGET_OBJECTS:sonde-strings> agent/sync/posix_locks.c)
    target_link_libraries(sonde-locks-agent PRIVATE sonde-agent-objects)
    set_target_properties(sonde-locks-agent PROPERTIES PREFIX locks-lib OUTPUT_NAME sonde-agent)
    list(APPEND agents sonde-locks-agent)
    set(versions ${CMAKE_CURRENT_SOURCE_DIR}/agent/sync/versions.map)
    target_link_options(sonde-agent-objects PUBLIC LINKER:--version-script=${versions})
    set_target_properties(${agents} PROPERTIES LINK_DEPENDS ${versions})
endif()

set(agent_directory ${PROJECT_BINARY_DIR}/${SONDE_AGENT_DIRECTORY})
if(SONDE_AGENT_ONLY)
    set(agent_directory ${SONDE_AGENT_ONLY})
endif()
set_target_properties(sonde-agent-objects ${agents} PROPERTIES C_VISIBILITY_PRESET hidden
    POSITION_INDEPENDENT_CODE ON LIBRARY_OUTPUT_DIRECTORY ${agent_directory})
install(TARGETS ${agents} LIBRARY DESTINATION ${SONDE_AGENT_DIRECTORY})

if(SONDE_PROCESSOR STREQUAL x86_64)
    # A sample starts with cold caches, so it pays to have the handler's code in one piece.
    include(CheckIPOSupported)
    check_ipo_supported(RESULT can_optimize_at_link_time)
    set_target_properties(sonde-agent-objects ${agents} PROPERTIES
                          INTERPROCEDURAL_OPTIMIZATION ${can_optimize_at_link_time})
    # Link-time optimization does not see what assembly defines and refers to.
    set_source_files_properties(agent/sync/entries_x86_64.c agent/mpi/entries_x86_64.c
                                agent/sync/gomp_locks.c PROPERTIES COMPILE_OPTIONS -fno-lto)

    get_filename_component(zydis_file ${ZYDIS_LIBRARY} REALPATH)
    configure_file(${zydis_file} ${agent_directory}/libsonde-zydis.so COPYONLY)
    install(FILES ${agent_directory}/libsonde-zydis.so DESTINATION ${SONDE_AGENT_DIRECTORY})
endif()
