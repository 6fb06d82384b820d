epiloom_add_plugin(bundle SOURCES
  coarse_space.cpp estimate.cpp kernels_common.cu kernels_radial.cu kernels_stored.cu layout.cpp
  levenberg_marquardt.cpp model_radial.cpp model_stored.cpp schur_pcg.cpp structure.cpp)
target_compile_options(epiloom_bundle PRIVATE
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-ffp-contract=fast>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--prec-div=false;--prec-sqrt=false>")
