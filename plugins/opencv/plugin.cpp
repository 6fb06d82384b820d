#include <mutex>
#include <opencv2/core/utility.hpp>

#include "stages.hpp"

void epiloom::opencv::use_threads_of(const Device& device) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const int threads = std::min(device.threads(), cv::getNumberOfCPUs());
  if (cv::getNumThreads() != threads) cv::setNumThreads(threads);
}

EPILOOM_PLUGIN(registrar) {
  epiloom::opencv::register_read_calibration(registrar);
  epiloom::opencv::register_sgbm(registrar);
}
