# epiloom_add_plugin(NAME SOURCES file... [LIBRARIES target...] [FOLDER folder])
#
# Builds lib/epiloom/NAME.so and its manifest, as the target epiloom_NAME. A build without CUDA
# leaves out the .cu files. With FOLDER it lands in lib/FOLDER/, off the default search path.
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
    COMMAND epiloom_manifest $<TARGET_FILE:${target}> VERBATIM)
endfunction()
