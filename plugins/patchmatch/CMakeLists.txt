epiloom_add_plugin(patchmatch SOURCES
  filter.cpp kernels.cu patchmatch.cpp plugin.cpp pyramid.cpp schedule.cpp sources.cpp
  sweep.cpp view_search.cpp)
# Lets the compiler spread a patch's sums over vector lanes, and fetch its taps by gathers.
target_compile_options(epiloom_patchmatch PRIVATE
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fassociative-math;-fno-signed-zeros;-ffp-contract=fast>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--use_fast_math>")
