epiloom_add_plugin(patchmatch SOURCES kernels.cu patchmatch.cpp sources.cpp)
# Lets the compiler spread a patch's sums over vector lanes, and fetch its taps by gathers.
target_compile_options(epiloom_patchmatch PRIVATE
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fassociative-math;-fno-signed-zeros;-ffp-contract=fast>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--use_fast_math>")
