# One run path for a target as built and as installed. With two, CMake pads the first with an empty
# entry, and the loader takes that for the working folder.
function(epiloom_set_run_path target path)
  set_target_properties(${target} PROPERTIES
    INSTALL_RPATH ${path} INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
endfunction()

# epiloom_add_plugin(NAME SOURCES file... [LIBRARIES target...] [FOLDER folder])
#
# Builds lib/epiloom/NAME.so and its manifest, as the target epiloom_NAME. A build without CUDA
# leaves out the .cu files. With FOLDER it lands in lib/FOLDER/, off the default search path,
# and is not installed.
function(epiloom_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 plugin "" "FOLDER" "SOURCES;LIBRARIES")
  if(NOT plugin_FOLDER)
    set(plugin_FOLDER epiloom)
    set_property(GLOBAL APPEND PROPERTY EPILOOM_PLUGINS epiloom_${name})
  endif()
  if(NOT EPILOOM_WITH_CUDA)
    list(FILTER plugin_SOURCES EXCLUDE REGEX "\\.cu$")
  endif()
  set(target epiloom_${name})
  add_library(${target} MODULE ${plugin_SOURCES})
  target_link_libraries(${target} PRIVATE epiloom::core ${plugin_LIBRARIES})
  target_link_options(${target} PRIVATE LINKER:--no-undefined)
  set_target_properties(${target} PROPERTIES
    PREFIX ""
    OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/${plugin_FOLDER}
    CXX_VISIBILITY_PRESET hidden
    CUDA_VISIBILITY_PRESET hidden)
  add_custom_command(TARGET ${target} POST_BUILD
    COMMAND epiloom::manifest $<TARGET_FILE:${target}> VERBATIM)

  # Outside epiloom's tree a plugin without .cu files is CPU-only, even if the core has CUDA:
  # `launch` then needs no CUDA kernel, and `RunsOn::cpu_and_cuda` registers only the CPU.
  get_target_property(is_outside epiloom::core IMPORTED)
  if(is_outside AND NOT plugin_SOURCES MATCHES "\\.cu(;|$)")
    set_target_properties(${target} PROPERTIES EPILOOM_CPU_ONLY ON)
  endif()
  if(plugin_FOLDER STREQUAL "epiloom")
    epiloom_set_run_path(${target} $ORIGIN/..)
    install(TARGETS ${target} DESTINATION lib/epiloom)
    install(FILES $<TARGET_FILE_DIR:${target}>/${name}.json DESTINATION lib/epiloom)
  endif()
endfunction()
