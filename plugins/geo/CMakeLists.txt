pkg_check_modules(exif REQUIRED IMPORTED_TARGET libexif)
pkg_check_modules(proj REQUIRED IMPORTED_TARGET proj)

epiloom_add_plugin(geo
  SOURCES coordinate_system.cpp exif_position.cpp georeference.cpp placement.cpp read_survey.cpp
          survey_report.cpp ../io/field_reader.cpp
  LIBRARIES epiloom_survey_files PkgConfig::exif PkgConfig::proj)

# Apart from the stages, so that the fuzzer can link the parser.
add_library(epiloom_survey_files OBJECT survey_files.cpp)
set_target_properties(epiloom_survey_files PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_link_libraries(epiloom_survey_files PUBLIC epiloom::core)
