find_package(BZip2 REQUIRED)
find_package(Catch2 REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET libhwy)
pkg_check_modules(lzf REQUIRED IMPORTED_TARGET liblzf)

# Plugins for the tests alone: some that work, and two that the loader must refuse.
epiloom_add_plugin(plain SOURCES support/plugins/plain.cpp FOLDER epiloom-tests)
epiloom_add_plugin(numbers SOURCES support/plugins/numbers.cpp FOLDER epiloom-tests)
foreach(entry v0 v1)
  add_library(foreign_${entry} MODULE support/plugins/foreign.cpp)
  target_compile_definitions(foreign_${entry} PRIVATE ENTRY_POINT=epiloom_plugin_${entry})
  set_target_properties(foreign_${entry} PROPERTIES
    PREFIX ""
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/epiloom-tests/foreign)
endforeach()

# Apart, as Catch2 2 compiles its runner here, which rules out the precompiled header.
add_library(epiloom_test_main OBJECT main.cpp)
target_link_libraries(epiloom_test_main PUBLIC Catch2::Catch2)

file(GLOB_RECURSE cases CONFIGURE_DEPENDS *_test.cpp)
file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_executable(epiloom_tests ${cases} ${support})
target_include_directories(epiloom_tests PRIVATE . ${PROJECT_SOURCE_DIR}/plugins)
target_link_libraries(epiloom_tests PRIVATE
  epiloom_test_main epiloom_formats rapidcheck BZip2::BZip2 ZLIB::ZLIB PkgConfig::highway
  PkgConfig::lzf)
add_subdirectory(fuzz)
target_link_libraries(epiloom_tests PRIVATE epiloom_scenes epiloom_parsers epiloom_calibrations
  epiloom_survey_files)
target_precompile_headers(epiloom_tests PRIVATE
  support/catch.hpp <Eigen/Geometry> <fmt/format.h> <nlohmann/json.hpp> <rapidcheck.h>)
target_compile_definitions(epiloom_tests PRIVATE EPILOOM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(epiloom_tests epiloom_cli epiloom_numbers epiloom_plain foreign_v0 foreign_v1)

# The tests' time goes into the libraries that they call, so optimising them only slows the build.
foreach(target epiloom_numbers epiloom_test_main epiloom_tests)
  target_compile_options(${target} PRIVATE -O0)
endforeach()
# Except for this file, which works through each pixel.
set_source_files_properties(support/plain_stereo.cpp PROPERTIES
  COMPILE_OPTIONS -O1
  SKIP_PRECOMPILE_HEADERS ON)

add_test(NAME epiloom_tests COMMAND epiloom_tests)

# Stages that each break one rule of a contract.
epiloom_add_plugin(faulty SOURCES support/plugins/faulty.cpp FOLDER epiloom-tests/faulty)
target_compile_options(epiloom_faulty PRIVATE -O0)
add_dependencies(epiloom_tests epiloom_faulty)
