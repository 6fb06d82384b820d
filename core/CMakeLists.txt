find_package(TBB REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

# A plugin built against other headers is refused, so their hash is part of the fingerprint.
file(GLOB headers CONFIGURE_DEPENDS include/epiloom/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
foreach(header ${headers})
  file(MD5 ${header} hash)
  string(MD5 EPILOOM_HEADERS_HASH "${EPILOOM_HEADERS_HASH}${hash}")
endforeach()
string(SUBSTRING ${EPILOOM_HEADERS_HASH} 0 8 EPILOOM_HEADERS_HASH)
configure_file(build_info.hpp.in include/epiloom/build_info.hpp @ONLY)

include(${PROJECT_SOURCE_DIR}/pages/template.cmake)

add_library(epiloom_core SHARED
  src/bench/baseline.cpp
  src/bench/bench.cpp
  src/bench/config.cpp
  src/bench/contender.cpp
  src/bench/held_stages.cpp
  src/bench/lone_stage.cpp
  src/bench/placed_run.cpp
  src/bench/report_files.cpp
  src/bench/trial.cpp
  src/bundle/adjuster.cpp
  src/bundle/gauge.cpp
  src/bundle/outliers.cpp
  src/bundle/reprojection.cpp
  src/bundle/stage.cpp
  src/bundle/unknowns.cpp
  src/bundle/validation.cpp
  src/camera.cpp
  src/config_file.cpp
  src/dense/restrict_depth.cpp
  src/device.cpp
  src/engine/job.cpp
  src/engine/journal.cpp
  src/engine/result_cache.cpp
  src/engine/reuse.cpp
  src/engine/scheduler.cpp
  src/error.cpp
  src/files.cpp
  src/host_pool.cpp
  src/image.cpp
  src/interfaces.cpp
  src/key.cpp
  src/model.cpp
  src/options.cpp
  src/pages/bench_page.cpp
  src/pages/coarse_mesh.cpp
  src/pages/page.cpp
  src/pages/previews.cpp
  src/pages/report_page.cpp
  src/pages/samples.cpp
  src/pages/template.cpp
  src/pages/trace.cpp
  src/pipeline.cpp
  src/pipeline_run.cpp
  src/radix_sort.cpp
  src/registration/linear_system_builder.cpp
  src/registration/registration.cpp
  src/registration/tracker.cpp
  src/registration/transform_text.cpp
  src/registry.cpp
  src/rounds.cpp
  src/stereo/matcher.cpp
  src/stereo/range_estimate.cpp
  src/stereo/tally.cpp
  $<$<BOOL:${EPILOOM_WITH_CUDA}>:src/dense/kernels.cu>
  $<$<BOOL:${EPILOOM_WITH_CUDA}>:src/pages/gather.cu>
  $<$<BOOL:${EPILOOM_WITH_CUDA}>:src/stereo/kernels.cu>
  $<IF:$<BOOL:${EPILOOM_WITH_CUDA}>,src/gpu.cu,src/no_gpu.cpp>)
add_library(epiloom::core ALIAS epiloom_core)
set_target_properties(epiloom_core PROPERTIES OUTPUT_NAME epiloom)
target_include_directories(epiloom_core PUBLIC
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include;${CMAKE_CURRENT_BINARY_DIR}/include>")
target_compile_features(epiloom_core INTERFACE cxx_std_20)
target_link_libraries(epiloom_core
  PUBLIC Eigen3::Eigen fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE TBB::tbb Threads::Threads PkgConfig::xxhash ${CMAKE_DL_LIBS})
if(EPILOOM_WITH_CUDA)
  target_compile_definitions(epiloom_core PUBLIC
    $<$<NOT:$<BOOL:$<TARGET_PROPERTY:EPILOOM_CPU_ONLY>>>:EPILOOM_WITH_CUDA>)
endif()
# Without the first of nvcc's flags, a host-only Eigen call compiles to an empty kernel.
target_compile_options(epiloom_core PUBLIC
  "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=cross-execution-space-call;--expt-relaxed-constexpr;--diag-suppress=20012>"
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-math-errno;-fno-trapping-math;-fopenmp-simd>")

add_executable(epiloom_manifest tools/write_manifest.cpp)
add_executable(epiloom::manifest ALIAS epiloom_manifest)
set_target_properties(epiloom_manifest PROPERTIES OUTPUT_NAME epiloom-manifest)
target_link_libraries(epiloom_manifest PRIVATE epiloom::core)
