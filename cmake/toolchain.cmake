# Languages, GPU architectures and the flags that all targets share.

include(${CMAKE_CURRENT_LIST_DIR}/cuda.cmake)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_program(EPILOOM_CCACHE ccache)
if(EPILOOM_CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${EPILOOM_CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${EPILOOM_CCACHE})
endif()

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>)  # Misfires inside std::string.
endif()
if(EPILOOM_WARNINGS_AS_ERRORS)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Werror>"
                      "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>")
endif()
