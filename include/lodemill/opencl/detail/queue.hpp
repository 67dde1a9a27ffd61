#pragma once

#include "lodemill/core/report.hpp"
#include "lodemill/opencl/detail/bindings.hpp"

namespace lodemill::opencl::detail {

using namespace lodemill::detail;

/// A kernel whose work is cut into launches of a bounded time, since a driver resets a device on
/// which one launch runs for seconds. It finds its group by `get_global_id`, since only that counts
/// the groups of earlier launches.
struct PacedKernel {
  cl::Kernel kernel;
  double steps_per_launch = 0;  ///< Learnt from the launches so far.
};

/// The work of a `PacedKernel`: `groups` groups of `size` work-items, which each take about `steps`
/// steps, in any unit.
struct Work {
  Index groups;
  Index size;
  Index steps;
};

/// One rank's in-order command queue on a device, and its compiled programs. Every failure is an
/// `Error` that names the device.
class Queue {
 public:
  /// It keeps within `memory` bytes, and aims at `launch_seconds` a launch. Kernels compute in
  /// `real`, which is double if `doubles`.
  Queue(DeviceInfo device, Index memory, bool doubles, double launch_seconds)
      : info_{std::move(device)},
        memory_{memory},
        doubles_{doubles},
        launch_seconds_{launch_seconds} {
    cl_int status = CL_SUCCESS;
    context_ = cl::Context{info_.handle, nullptr, nullptr, nullptr, &status};
    check(status, "open");
    commands_ = cl::CommandQueue{context_, info_.handle, 0, &status};
    check(status, "open");
    largest_buffer_ = static_cast<Index>(info_.handle.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>());
    const std::size_t widest =
        std::min(info_.handle.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(),
                 info_.handle.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>().at(0));
    group_ = static_cast<Index>(std::bit_floor(std::min<std::size_t>(widest, 64)));
  }

  [[nodiscard]] const DeviceInfo& info() const { return info_; }
  [[nodiscard]] Index memory() const { return memory_; }
  [[nodiscard]] Index launches() const { return launches_; }
  [[nodiscard]] Index real_bytes() const { return doubles_ ? 8 : 4; }

  /// The work-group size: a power of two, up to 64.
  [[nodiscard]] Index group() const { return group_; }

  /// The work-group size for `kernel`, which may be smaller if it needs many registers.
  [[nodiscard]] Index group_for(const cl::Kernel& kernel) const {
    const auto most = kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(info_.handle);
    return std::clamp<Index>(static_cast<Index>(std::bit_floor(most)), 1, group_);
  }

  /// How many items of `bytes` each go in a piece that takes a quarter of the memory: at least one.
  [[nodiscard]] Index piece(Index bytes) const {
    return std::max<Index>(1, std::min({memory_ / 4, largest_buffer_, Index{1} << 30}) / bytes);
  }

  /// A kernel of a program that is compiled on first use. `source` must be a constant.
  cl::Kernel kernel(std::string_view source, const char* name,
                    const std::string& definitions = "") {
    auto found = programs_.find({source.data(), definitions});
    if (found == programs_.end())
      found = programs_.emplace(std::pair{source.data(), definitions}, build(source, definitions))
                  .first;
    cl_int status = CL_SUCCESS;
    cl::Kernel kernel{found->second, name, &status};
    check(status, "make a kernel");
    return kernel;
  }

  cl::Buffer allocate(Index bytes) {
    cl_int status = CL_SUCCESS;
    cl::Buffer buffer{context_, CL_MEM_READ_WRITE,
                      static_cast<std::size_t>(std::max<Index>(bytes, 8)), nullptr, &status};
    check(status, concat("allocate ", bytes, " bytes"));
    return buffer;
  }

  cl::Buffer zeros(Index bytes) {
    const cl::Buffer buffer = allocate(bytes);
    check(commands_.enqueueFillBuffer(buffer, cl_uint{0}, 0, bytes), "clear its memory");
    return buffer;
  }

  template <std::ranges::contiguous_range Values>
  cl::Buffer upload(const Values& values) {
    const auto bytes = std::as_bytes(std::span{values});
    const cl::Buffer buffer = allocate(std::ssize(bytes));
    if (!bytes.empty())
      check(commands_.enqueueWriteBuffer(buffer, CL_TRUE, 0, bytes.size(), bytes.data()),
            "take data");
    return buffer;
  }

  /// Waits for the commands so far.
  template <class T>
  void download(const cl::Buffer& buffer, std::span<T> values) {
    check(commands_.enqueueReadBuffer(buffer, CL_TRUE, 0, values.size_bytes(), values.data()),
          "give its results");
  }

  cl::Buffer upload_reals(std::span<const double> values) {
    return doubles_ ? upload(values) : upload(std::vector<float>(values.begin(), values.end()));
  }

  void download_reals(const cl::Buffer& buffer, std::span<double> values) {
    if (doubles_) return download(buffer, values);
    std::vector<float> floats(values.size());
    download(buffer, std::span{floats});
    std::ranges::copy(floats, values.begin());
  }

  /// Starts `groups` groups of `size` work-items in one launch, for a kernel that passes once over
  /// some arrays. A `double` among the arguments goes as a `real`, and an `Index` as an `int`.
  template <class... Arguments>
  void run(cl::Kernel& kernel, Index groups, Index size, const Arguments&... arguments) {
    set_all(kernel, arguments...);
    launch(kernel, {0, groups}, size);
  }

  /// Runs a kernel in as many launches as `launch_seconds` requires. The first has a group for each
  /// compute unit, and each is timed unless earlier ones show it to be short.
  template <class... Arguments>
  void run(PacedKernel& paced, Work work, const Arguments&... arguments) {
    set_all(paced.kernel, arguments...);
    const auto steps = static_cast<double>(std::max<Index>(work.steps, 1));
    for (Range groups; groups.end < work.groups;) {
      const auto allowed = static_cast<Index>(std::min(paced.steps_per_launch / steps, 0x1p62));
      groups = {groups.end,
                std::min(work.groups, groups.end + std::max(allowed, info_.compute_units))};
      Stopwatch watch;
      launch(paced.kernel, groups, work.size);
      if (2 * groups.size() <= allowed) continue;
      check(commands_.finish(), "run a kernel");
      paced.steps_per_launch = steps * static_cast<double>(groups.size()) *
                               std::min(8.0, launch_seconds_ / (watch.lap() + 1e-9));
    }
  }

 private:
  void launch(const cl::Kernel& kernel, Range groups, Index size) {
    if (groups.empty()) return;
    ++launches_;
    check(commands_.enqueueNDRangeKernel(kernel, cl::NDRange(groups.begin * size),
                                         cl::NDRange(groups.size() * size), cl::NDRange(size)),
          "run a kernel");
  }

  template <class... Arguments>
  void set_all(cl::Kernel& kernel, const Arguments&... arguments) const {
    cl_uint index = 0;
    (check(set(kernel, index++, arguments), "take a kernel's argument"), ...);
  }

  template <class Argument>
  cl_int set(cl::Kernel& kernel, cl_uint index, const Argument& argument) const {
    if constexpr (std::is_same_v<Argument, double>) {
      return doubles_ ? kernel.setArg(index, argument)
                      : kernel.setArg(index, static_cast<float>(argument));
    } else if constexpr (std::is_same_v<Argument, Index>) {
      return kernel.setArg(index, static_cast<cl_int>(argument));
    } else {
      return kernel.setArg(index, argument);
    }
  }

  cl::Program build(std::string_view source, const std::string& definitions) {
    const char* const reals =
        doubles_ ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\ntypedef double real;\n"
                 : "typedef float real;\n";
    cl_int status = CL_SUCCESS;
    cl::Program program{context_, concat(reals, source), false, &status};
    check(status, "take a program");
    status = program.build({info_.handle}, concat("-cl-std=CL1.2 -w ", definitions).c_str());
    if (status != CL_SUCCESS)
      check(status, "compile the kernels: " +
                        shorten(program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(info_.handle), 1000));
    return program;
  }

  void check(cl_int status, std::string_view action) const {
    if (status == CL_SUCCESS) return;
    const bool full = status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_RESOURCES ||
                      status == CL_INVALID_BUFFER_SIZE;
    fail("the device ", quote(info_.name), " failed to ", action, " (OpenCL error ", status,
         full ? "; it may be out of memory, or a display may limit its time)" : ")");
  }

  DeviceInfo info_;
  Index memory_;
  bool doubles_;
  double launch_seconds_;
  Index launches_ = 0;
  Index largest_buffer_ = 0;
  Index group_ = 1;
  cl::Context context_;
  cl::CommandQueue commands_;
  std::map<std::pair<const char*, std::string>, cl::Program> programs_;
};

}  // namespace lodemill::opencl::detail
