#include <algorithm>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "epiloom/launch.cuh"
#include "gpu.hpp"
#include "upload_ring.cuh"

namespace epiloom {
namespace {

constexpr std::size_t kLeastFreeBytes = std::size_t{256} << 20U;
constexpr std::size_t kStagingBytes = std::size_t{2} << 20U;
constexpr std::uint32_t kLastTicket = (1U << 20U) - 1;

__global__ void probe() {}

std::string version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

class CudaGpu final : public Gpu, public std::enable_shared_from_this<CudaGpu> {
 public:
  explicit CudaGpu(int index) : index_(index) {
    const std::string label = "GPU " + std::to_string(index);
    cudaDeviceProp properties{};
    check_cuda(cudaGetDeviceProperties(&properties, index), label.c_str());
    name_ = properties.name;
    const std::string card = label + " (" + name_ + ")";

    check_cuda(cudaSetDevice(index), ("starting " + card).c_str());
    probe<<<1, 1>>>();
    const cudaError_t launched = cudaGetLastError();
    if (launched == cudaErrorNoKernelImageForDevice || launched == cudaErrorUnsupportedPtxVersion) {
      throw std::runtime_error("this build has no code for " + card +
                               "; rebuild with -DCMAKE_CUDA_ARCHITECTURES=" +
                               std::to_string(properties.major * 10 + properties.minor));
    }
    check_cuda(launched, card.c_str());

    std::size_t total_bytes = 0;
    check_cuda(cudaMemGetInfo(&free_bytes_, &total_bytes), card.c_str());
    if (free_bytes_ < kLeastFreeBytes) {
      throw std::runtime_error(card + " is full: " + std::to_string(free_bytes_ >> 20U) + " of " +
                               std::to_string(total_bytes >> 20U) + " MiB are free");
    }
    create_pool();
  }
  ~CudaGpu() override { cudaMemPoolDestroy(pool_); }

  std::string name() const override { return name_; }
  std::size_t free_bytes() const override { return free_bytes_; }
  std::shared_ptr<GpuQueue> create_queue() override;
  cudaMemPool_t pool() const { return pool_; }
  UploadRing& ring() { return ring_; }

 private:
  void create_pool() {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, index_};
    check_cuda(cudaMemPoolCreate(&pool_, &properties), "creating a GPU memory pool");
    std::uint64_t keep_all = UINT64_MAX;
    cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &keep_all);
    int wait_for_other_streams = 0;
    cudaMemPoolSetAttribute(pool_, cudaMemPoolReuseAllowInternalDependencies,
                            &wait_for_other_streams);
    void* first = nullptr;  // The first allocation sets the pool up, which belongs to start-up.
    check_cuda(cudaMallocFromPoolAsync(&first, 1, pool_, nullptr), "allocating GPU memory");
    cudaFreeAsync(first, nullptr);
    check_cuda(cudaStreamSynchronize(nullptr), "starting the GPU");
  }

  int index_;
  std::string name_;
  std::size_t free_bytes_ = 0;
  cudaMemPool_t pool_ = nullptr;
  UploadRing ring_;
};

class CudaQueue final : public GpuQueue {
 public:
  explicit CudaQueue(std::shared_ptr<CudaGpu> gpu) : gpu_(std::move(gpu)) {
    check_cuda(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "creating a stream");
  }
  ~CudaQueue() override {
    if (mailbox_.device != nullptr) free(mailbox_.device);
    cudaStreamSynchronize(stream_);
    cudaStreamDestroy(stream_);
    if (mailbox_.host != nullptr) cudaFreeHost(mailbox_.host);
    if (staging_ != nullptr) cudaFreeHost(staging_);
  }

  cudaStream_t handle() const override { return stream_; }

  std::byte* allocate(std::size_t bytes) override {
    void* data = nullptr;
    check_cuda(cudaMallocFromPoolAsync(&data, bytes, gpu_->pool(), stream_),
               "allocating GPU memory");
    return static_cast<std::byte*>(data);
  }
  void free(std::byte* data) noexcept override { cudaFreeAsync(data, stream_); }

  std::byte* allocate_pinned(std::size_t bytes) override {
    void* data = nullptr;
    check_cuda(cudaMallocHost(&data, bytes), "pinning memory");
    return static_cast<std::byte*>(data);
  }
  void free_pinned(std::byte* data) noexcept override {
    cudaStreamSynchronize(stream_);
    cudaFreeHost(data);
  }

  void copy(std::span<const std::byte> from, std::byte* to) override {
    check_cuda(cudaMemcpyAsync(to, from.data(), from.size(), cudaMemcpyDefault, stream_),
               "copying on the GPU's stream");
  }
  void fill(std::span<std::byte> bytes, std::uint8_t byte) override {
    check_cuda(cudaMemsetAsync(bytes.data(), byte, bytes.size(), stream_), "filling GPU memory");
  }

  void upload(std::span<const std::byte> from, std::byte* to, const Device& threads) override {
    if (from.size() > 2 * UploadRing::kHalfBytes &&
        gpu_->ring().try_upload(from, to, stream_, threads))
      return;
    check_cuda(cudaMemcpyAsync(to, from.data(), from.size(), cudaMemcpyHostToDevice, stream_),
               "copying to the GPU");
  }

  // Through pinned memory of its own: the driver would serialise the copies of all threads.
  void download(std::span<const std::byte> from, std::size_t element_bytes,
                const ByteSink& sink) override {
    if (staging_ == nullptr) staging_ = allocate_pinned(kStagingBytes);
    const std::size_t piece_bytes = kStagingBytes - kStagingBytes % element_bytes;
    for (std::size_t done = 0; done < from.size(); done += piece_bytes) {
      const std::size_t bytes = std::min(piece_bytes, from.size() - done);
      check_cuda(
          cudaMemcpyAsync(staging_, from.data() + done, bytes, cudaMemcpyDeviceToHost, stream_),
          "copying from the GPU");
      synchronize();
      sink({staging_, bytes});
    }
  }

  void exclusive_scan(std::span<std::uint64_t> values) override {
    run_cub("scanning", [&](std::byte* scratch, std::size_t& bytes) {
      return cub::DeviceScan::ExclusiveSum(scratch, bytes, values.data(), values.data(),
                                           static_cast<int>(values.size()), stream_);
    });
  }

  void sort_by_key(std::span<std::uint32_t> keys, std::uint32_t* values, int bits,
                   std::uint32_t* spare) override {
    cub::DoubleBuffer both_keys(keys.data(), spare);
    cub::DoubleBuffer both_values(values, spare + keys.size());
    run_cub("sorting", [&](std::byte* scratch, std::size_t& bytes) {
      return cub::DeviceRadixSort::SortPairs(scratch, bytes, both_keys, both_values,
                                             static_cast<int>(keys.size()), 0, bits, stream_);
    });
    for (const auto& [from, to] :
         {std::pair(both_keys.Current(), keys.data()), std::pair(both_values.Current(), values)}) {
      if (from == to) continue;
      check_cuda(cudaMemcpyAsync(to, from, keys.size_bytes(), cudaMemcpyDeviceToDevice, stream_),
                 "sorting");
    }
  }

  Mailbox mailbox() override {
    if (mailbox_.host == nullptr) mailbox_.host = allocate_pinned(Mailbox::kHostBytes);
    if (mailbox_.device == nullptr) mailbox_.device = allocate(Mailbox::kDeviceBytes);
    if (mailbox_.ticket == 0 || mailbox_.ticket == kLastTicket) {
      fill({mailbox_.device, Mailbox::kDeviceBytes}, 0);
      mailbox_.ticket = 0;
    }
    ++mailbox_.ticket;
    return mailbox_;
  }

  void synchronize() override { check_cuda(cudaStreamSynchronize(stream_), "running on the GPU"); }

 private:
  /// CUB's algorithms are called once for the size of their scratch memory, and again to run.
  template <class Algorithm>
  void run_cub(const char* action, const Algorithm& algorithm) {
    std::size_t bytes = 0;
    check_cuda(algorithm(nullptr, bytes), action);
    std::byte* scratch = allocate(bytes);
    const cudaError_t status = algorithm(scratch, bytes);
    free(scratch);
    check_cuda(status, action);
  }

  std::shared_ptr<CudaGpu> gpu_;
  cudaStream_t stream_ = nullptr;
  std::byte* staging_ = nullptr;
  Mailbox mailbox_;
};

std::shared_ptr<GpuQueue> CudaGpu::create_queue() {
  check_cuda(cudaSetDevice(index_), "selecting the GPU");
  return std::make_shared<CudaQueue>(shared_from_this());
}

}  // namespace

std::string gpu_driver_version() {
  int version = 0;
  cudaDriverGetVersion(&version);
  if (version == 0) throw std::runtime_error("no NVIDIA driver is installed");
  return version_text(version);
}

int gpu_count() {
  const std::string driver = gpu_driver_version();
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    throw std::runtime_error("the NVIDIA driver supports CUDA " + driver +
                             ", and this build needs " + version_text(CUDART_VERSION));
  }
  check_cuda(status, "looking for a GPU");
  return count;
}

std::shared_ptr<Gpu> open_gpu(int index) {
  if (const int count = gpu_count(); index >= count) {
    throw std::runtime_error("there is no GPU " + std::to_string(index) + "; this machine has " +
                             std::to_string(count));
  }
  return std::make_shared<CudaGpu>(index);
}

}  // namespace epiloom
