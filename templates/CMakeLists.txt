cmake_minimum_required(VERSION 3.22)
set(CMAKE_BUILD_TYPE Release CACHE STRING "Release or Debug")
project(@NAME@ LANGUAGES CXX)

find_package(epiloom REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp *.cu)
epiloom_add_plugin(@NAME@ SOURCES ${sources})

enable_testing()
add_test(NAME contract COMMAND epiloom::cli check-plugin $<TARGET_FILE:epiloom_@NAME@>)
