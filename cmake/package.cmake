# What `cmake --install` installs, and the package that `find_package(epiloom)` finds there and in
# the build tree. Plugins are installed by epiloom_add_plugin().

include(CMakePackageConfigHelpers)
set(package lib/cmake/epiloom)

foreach(name cli core manifest)
  set_target_properties(epiloom_${name} PROPERTIES EXPORT_NAME ${name})
  epiloom_set_run_path(epiloom_${name} $ORIGIN/../lib)
  install(TARGETS epiloom_${name} EXPORT epiloom
    RUNTIME DESTINATION bin LIBRARY DESTINATION lib INCLUDES DESTINATION include)
endforeach()
install(DIRECTORY core/include/ ${PROJECT_BINARY_DIR}/core/include/ DESTINATION include)
install(DIRECTORY configs templates DESTINATION share/epiloom)
install(FILES LICENSE DESTINATION share/epiloom)

install(EXPORT epiloom NAMESPACE epiloom:: FILE targets.cmake DESTINATION ${package})
export(EXPORT epiloom NAMESPACE epiloom:: FILE ${package}/targets.cmake)
configure_file(cmake/epiloom-config.cmake.in ${package}/epiloom-config.cmake @ONLY)
write_basic_package_version_file(${package}/epiloom-config-version.cmake COMPATIBILITY ExactVersion)
foreach(file cuda.cmake epiloom_add_plugin.cmake)
  configure_file(cmake/${file} ${package}/${file} COPYONLY)
endforeach()
install(DIRECTORY ${PROJECT_BINARY_DIR}/${package}/ DESTINATION ${package}
  PATTERN targets.cmake EXCLUDE)
