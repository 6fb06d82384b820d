# Packs BUILD into BUILD/epiloom.tar.xz: programs, plugins, pipelines and the libraries that they
# need. The C and C++ runtimes and the GPU driver come from the machine that unpacks it.

find_program(PATCHELF patchelf REQUIRED)
find_program(STRIP strip REQUIRED)
set(root ${BUILD}/bundle/epiloom)
file(REMOVE_RECURSE ${root})
set(left_out "/geo\\.(so|json)$")  # PROJ, with its database and network libraries, is too large.
file(COPY ${BUILD}/bin ${BUILD}/lib DESTINATION ${root} PATTERN cmake EXCLUDE REGEX ${left_out} EXCLUDE)
file(COPY ${SOURCE}/configs ${SOURCE}/templates DESTINATION ${root}/share/epiloom)
file(COPY ${SOURCE}/LICENSE ${SOURCE}/README.md ${SOURCE}/docs DESTINATION ${root})

file(GLOB programs ${BUILD}/bin/*)
file(GLOB plugins ${BUILD}/lib/epiloom/*.so)
list(FILTER plugins EXCLUDE REGEX ${left_out})
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${programs} MODULES ${plugins}
  RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^(ld-linux|lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|cuda)\\.so)")
foreach(library ${libraries})
  get_filename_component(name ${library} NAME)
  file(COPY_FILE ${library} ${root}/lib/${name})
endforeach()

file(GLOB_RECURSE binaries ${root}/bin/* ${root}/lib/*.so ${root}/lib/*.so.*)
foreach(binary ${binaries})
  get_filename_component(folder ${binary} DIRECTORY)
  file(RELATIVE_PATH to_lib ${folder} ${root}/lib)
  execute_process(COMMAND ${STRIP} --strip-unneeded ${binary} COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND ${PATCHELF} --set-rpath "$ORIGIN/${to_lib}" ${binary}
                  COMMAND_ERROR_IS_FATAL ANY)
endforeach()

execute_process(COMMAND ${CMAKE_COMMAND} -E tar cJf ${BUILD}/epiloom.tar.xz epiloom
                WORKING_DIRECTORY ${BUILD}/bundle COMMAND_ERROR_IS_FATAL ANY)
message(STATUS "Bundle: ${BUILD}/epiloom.tar.xz")
