find_package(CLI11 REQUIRED)

add_executable(epiloom_cli
  bench_command.cpp console.cpp info_commands.cpp main.cpp plugin_commands.cpp run_commands.cpp
  stage_reference.cpp colmap/colmap.cpp colmap/flags.cpp colmap/installed.cpp
  colmap/project_file.cpp)
set_target_properties(epiloom_cli PROPERTIES OUTPUT_NAME epiloom)
target_link_libraries(epiloom_cli PRIVATE epiloom::core CLI11::CLI11 epiloom_contract)
get_property(plugins GLOBAL PROPERTY EPILOOM_PLUGINS)
add_dependencies(epiloom_cli ${plugins})
