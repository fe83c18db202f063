# Writes system_calls.inc, with a line X(NAME) for each system call that the headers know.
separate_arguments(flags UNIX_COMMAND "${CMAKE_C_COMPILER_ARG1} ${CMAKE_C_FLAGS}")
execute_process(COMMAND ${CMAKE_C_COMPILER} ${flags} -E -dM -include sys/syscall.h -x c /dev/null
                OUTPUT_VARIABLE macros)
string(REGEX MATCHALL "#define __NR_[a-z0-9_]+" system_calls "${macros}")
list(TRANSFORM system_calls REPLACE "#define __NR_(.+)" "X(\\1)")
list(FILTER system_calls EXCLUDE REGEX "\\((syscalls|arch_specific_syscall)\\)") # only bounds
list(SORT system_calls)
list(JOIN system_calls "\n" system_calls)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/system_calls.inc CONTENT "${system_calls}\n")
include_directories(${PROJECT_BINARY_DIR}/generated)
