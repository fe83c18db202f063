# Builds the agent a second time, for 32-bit programs, if a compiler for those is at hand.
if(SONDE_PROCESSOR STREQUAL x86_64)
    find_program(SONDE_COMPILER_32 i686-linux-gnu-gcc DOC "Compiles the 32-bit agent")
elseif(SONDE_PROCESSOR STREQUAL aarch64)
    find_program(SONDE_COMPILER_32 arm-linux-gnueabihf-gcc DOC "Compiles the 32-bit agent")
endif()
if(SONDE_COMPILER_32)
    set(compiler_32 ${SONDE_COMPILER_32})
else()
    set(compiler_32 ${CMAKE_C_COMPILER})
    set(flags_32 -m32)
endif()
# A compiler may be there without its C library.
file(WRITE ${PROJECT_BINARY_DIR}/probe-32.c "#include <errno.h>\nint main(void) { return errno; }\n")
execute_process(COMMAND ${compiler_32} ${flags_32} probe-32.c -o probe-32
                WORKING_DIRECTORY ${PROJECT_BINARY_DIR} RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
if(failed OR NOT SONDE_PROCESSOR MATCHES "x86_64|aarch64")
    message(STATUS "Leaving out the 32-bit agent, which needs a compiler in SONDE_COMPILER_32")
    return()
endif()

include(ExternalProject)
set(directory_32 ${PROJECT_BINARY_DIR}/${SONDE_AGENT_DIRECTORY}/32)
ExternalProject_Add(agent-32 SOURCE_DIR ${PROJECT_SOURCE_DIR}
    BINARY_DIR ${PROJECT_BINARY_DIR}/agent-32
    # These flags keep out those of the environment, which are for the other processor.
    CMAKE_ARGS -DCMAKE_C_COMPILER=${compiler_32} -DCMAKE_C_FLAGS=${flags_32}
               -DCMAKE_EXE_LINKER_FLAGS= -DCMAKE_MODULE_LINKER_FLAGS=
               -DSONDE_AGENT_ONLY=${directory_32} -DSONDE_WERROR=${SONDE_WERROR}
               -DCMAKE_BUILD_TYPE=${CMAKE_BUILD_TYPE} -DXXHASH_INCLUDE=${XXHASH_INCLUDE}
               -DCMAKE_C_COMPILER_LAUNCHER=${CMAKE_C_COMPILER_LAUNCHER} --log-level=WARNING
    BUILD_ALWAYS ON
    INSTALL_COMMAND "")
install(FILES ${directory_32}/libsonde-agent.so DESTINATION ${SONDE_AGENT_DIRECTORY}/32
        COMPONENT agent32)
