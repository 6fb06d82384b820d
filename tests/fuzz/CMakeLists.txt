file(GLOB parsers CONFIGURE_DEPENDS *parsers.cpp)
add_library(epiloom_parsers OBJECT ${parsers})
target_include_directories(epiloom_parsers PRIVATE ${PROJECT_SOURCE_DIR}/plugins)
target_link_libraries(epiloom_parsers PUBLIC epiloom_formats epiloom_calibrations epiloom_survey_files)
target_compile_options(epiloom_parsers PRIVATE -O0)

# It links only under the fuzz preset.
add_executable(epiloom_fuzz EXCLUDE_FROM_ALL main.cpp)
target_link_libraries(epiloom_fuzz PRIVATE epiloom_parsers epiloom_formats epiloom_calibrations epiloom_survey_files)
target_link_options(epiloom_fuzz PRIVATE -fsanitize=fuzzer)
