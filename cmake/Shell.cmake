# What serves the user's shell: the manual pages, completion and the module file.

# sonde writes its own pages, so a cross build needs an emulator, or a sonde for this machine.
set(SONDE_NATIVE "" CACHE FILEPATH "In a cross build, a sonde that runs here to write the manual")
set(manual ${PROJECT_BINARY_DIR}/share/man/man1)
set(writer sonde)
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    set(writer ${SONDE_NATIVE})
endif()
if(writer)
    add_custom_command(OUTPUT ${manual}/sonde.1 DEPENDS ${writer} VERBATIM
                       COMMAND ${CMAKE_COMMAND} -E rm -rf ${manual}
                       COMMAND ${CMAKE_COMMAND} -E make_directory ${manual}
                       COMMAND ${writer} help --man ${manual})
    add_custom_target(manual ALL DEPENDS ${manual}/sonde.1)
    install(DIRECTORY ${manual} DESTINATION share/man)
else()
    message(STATUS "This cross build has no manual pages; SONDE_NATIVE adds them")
endif()

install(FILES share/sonde.bash DESTINATION share/bash-completion/completions RENAME sonde)
foreach(place site-functions vendor-completions) # Debian's zsh has only the second under /usr
    install(FILES share/sonde.zsh DESTINATION share/zsh/${place} RENAME _sonde)
endforeach()
install(FILES share/sonde.fish DESTINATION share/fish/vendor_completions.d)

configure_file(share/modulefile.in modulefile @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/modulefile DESTINATION share/modulefiles/sonde
        RENAME ${PROJECT_VERSION})
