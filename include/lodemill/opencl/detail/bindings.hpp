#pragma once

// The one header that includes OpenCL. A program that includes it first keeps its own versions.
#ifndef CL_HPP_TARGET_OPENCL_VERSION
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#endif

#include "lodemill/core/detail/floating_point.hpp"
#include "lodemill/core/detail/intrinsics.hpp"
// OpenCL includes the intrinsics too, and so comes after them.
#include <CL/opencl.hpp>

#include "lodemill/core/error.hpp"
#include "lodemill/core/index.hpp"

namespace lodemill::opencl {

/// One of this host's OpenCL devices.
struct DeviceInfo {
  std::string name;
  std::string platform;
  std::string version;
  bool gpu = false;
  bool doubles = false;
  Index compute_units = 0;
  Index memory = 0;  ///< In bytes.
  cl::Device handle;
};

/// This host's devices, platform by platform. Local.
inline std::vector<DeviceInfo> devices() {
  const lodemill::detail::MaskedTraps masked;  // The driver's threads inherit this.
  // With no platform or no device, the calls give an error and leave the lists empty.
  cl_uint count = 0;
  clGetPlatformIDs(0, nullptr, &count);
  std::vector<cl_platform_id> platforms(count);
  if (count > 0) clGetPlatformIDs(count, platforms.data(), nullptr);
  std::vector<DeviceInfo> all;
  for (cl_platform_id id : platforms) {
    const cl::Platform platform{id};
    std::vector<cl::Device> handles;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &handles);
    for (const cl::Device& device : handles) {
      all.push_back({device.getInfo<CL_DEVICE_NAME>(), platform.getInfo<CL_PLATFORM_NAME>(),
                     device.getInfo<CL_DEVICE_VERSION>(),
                     (device.getInfo<CL_DEVICE_TYPE>() &
                      (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR)) != 0,
                     device.getInfo<CL_DEVICE_DOUBLE_FP_CONFIG>() != 0,
                     device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>(),
                     static_cast<Index>(device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>()), device});
    }
  }
  return all;
}

}  // namespace lodemill::opencl
