cmake_minimum_required(VERSION 3.22)
project(epiloom VERSION 0.1.0 LANGUAGES C CXX)

option(EPILOOM_CUDA "Build the CUDA back end if nvcc is found" ON)
option(EPILOOM_TESTS "Build the tests" ON)
option(EPILOOM_WARNINGS_AS_ERRORS "Fail on compiler warnings" OFF)

include(cmake/toolchain.cmake)
include(cmake/epiloom_add_plugin.cmake)

find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)

# The build tree has the layout of an installed one: bin/, lib/epiloom/, share/epiloom/.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/epiloom)
foreach(folder configs templates)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/share/epiloom/${folder}
       SYMBOLIC)
endforeach()

add_subdirectory(core)
add_subdirectory(plugins)
add_subdirectory(contract)
add_subdirectory(apps)
include(cmake/package.cmake)
if(EPILOOM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

add_custom_target(bundle
  COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR} -DSOURCE=${PROJECT_SOURCE_DIR}
          -P ${PROJECT_SOURCE_DIR}/cmake/bundle.cmake
  DEPENDS epiloom_cli $<$<BOOL:${EPILOOM_TESTS}>:epiloom_tests>
  VERBATIM)
