# Joins the files of this folder and three.js into the one file that both pages start with, which
# core/src/pages/template.cpp embeds.

find_path(THREE_JS_DIR build/three.min.js PATHS /usr/share/javascript/three REQUIRED)
find_file(THREE_JS_NOTICE copyright PATHS /usr/share/doc/libjs-three NO_DEFAULT_PATH REQUIRED)

function(join_files variable)
  foreach(file ${ARGN})
    get_filename_component(file ${file} ABSOLUTE BASE_DIR ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} content)
    string(APPEND joined "${content}\n")
  endforeach()
  set(${variable} "${joined}" PARENT_SCOPE)
endfunction()

join_files(PAGE_STYLE style.css)
join_files(PAGE_NOTICE ${THREE_JS_NOTICE})
join_files(PAGE_LIBRARIES
  ${THREE_JS_DIR}/build/three.min.js ${THREE_JS_DIR}/examples/js/controls/OrbitControls.js)
join_files(PAGE_SCRIPTS page.js pictures.js plots.js viewer.js graph.js report.js bench.js)
configure_file(${CMAKE_CURRENT_LIST_DIR}/page.html.in page.html @ONLY)
set_source_files_properties(src/pages/template.cpp PROPERTIES
  COMPILE_DEFINITIONS EPILOOM_PAGE_TEMPLATE="${CMAKE_CURRENT_BINARY_DIR}/page.html"
  OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/page.html)
