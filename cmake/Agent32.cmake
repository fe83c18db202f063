# Builds the agent a second time, for 32-bit programs, if a compiler for those is at hand.
if(SONDE_PROCESSOR STREQUAL x86_64)
    find_program(SONDE_COMPILER_32 i686-linux-gnu-gcc DOC "Compiles the 32-bit agent")
elseif(SONDE_PROCESSOR STREQUAL aarch64)
    find_program(SONDE_COMPILER_32 arm-linux-gnueabihf-gcc DOC "Compiles the 32-bit agent")
endif()
if(SONDE_COMPILER_32)
    set(arguments_32 -DCMAKE_C_COMPILER=${SONDE_COMPILER_32})
elseif(SONDE_PROCESSOR STREQUAL x86_64)
    set(CMAKE_REQUIRED_FLAGS -m32)
    check_c_source_compiles("#include <errno.h>\nint main(void) { return 0; }" HAS_M32)
    unset(CMAKE_REQUIRED_FLAGS)
    if(HAS_M32)
        set(arguments_32 -DCMAKE_C_COMPILER=${CMAKE_C_COMPILER} -DCMAKE_C_FLAGS=-m32)
    endif()
endif()
if(NOT arguments_32)
    message(STATUS "Leaving out the 32-bit agent, which needs a compiler in SONDE_COMPILER_32")
    return()
endif()

include(ExternalProject)
set(directory_32 ${PROJECT_BINARY_DIR}/${SONDE_AGENT_DIRECTORY}/32)
ExternalProject_Add(agent-32 SOURCE_DIR ${PROJECT_SOURCE_DIR}
    BINARY_DIR ${PROJECT_BINARY_DIR}/agent-32
    CMAKE_ARGS ${arguments_32} -DSONDE_AGENT_ONLY=${directory_32} -DSONDE_WERROR=${SONDE_WERROR}
               -DCMAKE_BUILD_TYPE=${CMAKE_BUILD_TYPE} -DXXHASH_INCLUDE=${XXHASH_INCLUDE}
               -DCMAKE_C_COMPILER_LAUNCHER=${CMAKE_C_COMPILER_LAUNCHER} --log-level=WARNING
    BUILD_ALWAYS ON
    INSTALL_COMMAND "")
install(FILES ${directory_32}/libsonde-agent.so DESTINATION ${SONDE_AGENT_DIRECTORY}/32)
