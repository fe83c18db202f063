# Bundles the viewer's script and style, and sets viewer_files to them. Without its packages Sonde
# is built without it.
set(viewer_source ${PROJECT_SOURCE_DIR}/viewer)
set(viewer_directory ${PROJECT_BINARY_DIR}/viewer)

# The source tarball has them bundled already.
if(EXISTS ${viewer_source}/bundled/main.js)
    set(viewer_directory ${viewer_source}/bundled)
    set(viewer_files ${viewer_directory}/main.js ${viewer_directory}/main.css)
    add_custom_target(viewer)
    install(FILES ${viewer_directory}/LICENSE.preact DESTINATION share/doc/sonde)
    return()
endif()

# scripts/deps puts the packages beside the source. Otherwise they are fetched into the build.
set(viewer_packages ${viewer_source}/node_modules)
find_program(NPM npm)
if(NOT EXISTS ${viewer_packages}/preact)
    set(viewer_packages ${viewer_directory}/node_modules)
    if(NPM AND NOT EXISTS ${viewer_packages}/preact)
        file(COPY ${viewer_source}/package.json ${viewer_source}/package-lock.json
             DESTINATION ${viewer_directory})
        execute_process(COMMAND ${NPM} ci --omit=dev --ignore-scripts --no-audit --no-fund
                                --fetch-retries=0
                        WORKING_DIRECTORY ${viewer_directory} TIMEOUT 120 OUTPUT_QUIET ERROR_QUIET)
    endif()
endif()
# The native program, so that a cluster with a copy of the packages needs no Node.js.
set(esbuild ${viewer_packages}/@esbuild/linux-x64/bin/esbuild)

if(NOT EXISTS ${esbuild} OR NOT EXISTS ${viewer_packages}/preact)
    if(SONDE_NEEDS_VIEWER)
        message(FATAL_ERROR "A package needs the viewer, which needs npm; run scripts/deps")
    endif()
    message(WARNING "Leaving out the viewer, which needs npm and its registry; run scripts/deps")
    add_custom_target(viewer)
    return()
endif()

set(viewer_files ${viewer_directory}/main.js ${viewer_directory}/main.css)
file(GLOB_RECURSE viewer_inputs CONFIGURE_DEPENDS ${viewer_source}/src/*)
add_custom_command(OUTPUT ${viewer_files}
    COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${viewer_packages}
            ${esbuild} src/main.tsx --bundle --minify --target=es2022 --log-level=warning
            --outdir=${viewer_directory}
    WORKING_DIRECTORY ${viewer_source}
    DEPENDS ${viewer_inputs} ${viewer_source}/package-lock.json ${viewer_source}/tsconfig.json
    COMMENT "Bundling the viewer" VERBATIM)
add_custom_target(viewer DEPENDS ${viewer_files})

# Its licence asks that its notice go with it.
install(FILES ${viewer_packages}/preact/LICENSE DESTINATION share/doc/sonde RENAME LICENSE.preact)
