#include <stdexcept>

#include "gpu.hpp"

namespace epiloom {
namespace {

[[noreturn]] void fail() { throw std::runtime_error("this build has no CUDA; rebuild with nvcc"); }

}  // namespace

int gpu_count() { fail(); }
std::string gpu_driver_version() { fail(); }
std::shared_ptr<Gpu> open_gpu(int /*index*/) { fail(); }

}  // namespace epiloom
