pkg_check_modules(highway REQUIRED IMPORTED_TARGET libhwy)
epiloom_add_plugin(stereo
  SOURCES csbp.cpp csbp_kernels.cu descriptors.cpp estimates.cpp kernels.cu plugin.cpp sgm.cpp
          sgm_cpu.cpp sgm_cuda.cu sgm_rows.cpp
  LIBRARIES PkgConfig::highway)
# Highway includes sgm_rows.cpp again for each instruction set.
target_include_directories(epiloom_stereo PRIVATE .)
set_source_files_properties(sgm_rows.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
