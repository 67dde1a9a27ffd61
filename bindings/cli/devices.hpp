#pragma once

#include <lodemill/cluster/detail/steps.hpp>
#include <optional>
#ifdef LODEMILL_OPENCL
#include <lodemill/opencl/device.hpp>
#endif

#include "commands.hpp"

namespace cli {

/// What `--device` asks for.
struct DeviceChoice {
  bool opencl = false;
  std::optional<int> number;
};

inline void add_device_option(CLI::App& app, DeviceChoice& choice) {
  const auto set = [&choice](const std::string& text) {
    choice.opencl = text != "cpu";
    if (text.starts_with("opencl:")) choice.number = to_number<int>("--device", text.substr(7));
    if (choice.opencl && !choice.number && text != "opencl")
      throw CLI::ValidationError{"--device", "give cpu, opencl or opencl:N"};
  };
  app.add_option_function<std::string>(
         "--device", set,
         "cpu (the default), opencl, or opencl:N as `lodemill devices` numbers them")
      ->type_name("NAME")
      ->group("Running");
}

#ifdef LODEMILL_OPENCL

/// Collective.
inline lm::ClusterDevice open_device(const DeviceChoice& choice, Job& job) {
  job.summary.json["device"] = "cpu";
  lm::Stopwatch watch;
  const auto device =
      lm::opencl::Device::open_if(choice.opencl, job.context(), {.number = choice.number});
  if (!device) return {};
  job.summary.json.update({{"device", device->info().name}, {"device_seconds", watch.lap()}});
  job.summary.line("Device", lm::printable(device->info().name));
  return *device;
}

inline void list_devices(Summary& summary) {
  summary.json["devices"] = lm::Json::array();
  for (const auto& device : lm::opencl::devices()) {
    const std::string choice = "opencl:" + std::to_string(summary.json["devices"].size());
    summary.json["devices"].push_back({{"device", choice},
                                       {"name", device.name},
                                       {"platform", device.platform},
                                       {"version", device.version},
                                       {"gpu", device.gpu},
                                       {"doubles", device.doubles},
                                       {"compute_units", device.compute_units},
                                       {"memory_mb", device.memory / 1'000'000}});
    summary.line(choice, lm::printable(device.name + " (" + device.platform + "), ") +
                             count(device.compute_units, "compute unit") + ", " +
                             fixed(static_cast<double>(device.memory) / 1e9, 1) + " GB" +
                             (device.doubles ? "" : ", no doubles"));
  }
  if (summary.json["devices"].empty()) summary.line("opencl", "no device; is a driver installed?");
}

#else

inline lm::ClusterDevice open_device(const DeviceChoice& choice, Job& job) {
  if (choice.opencl) throw lm::Error{"this program was built without OpenCL"};
  job.summary.json["device"] = "cpu";
  return {};
}

inline void list_devices(Summary& summary) {
  summary.json["devices"] = lm::Json::array();
  summary.line("opencl", "this program was built without it");
}

#endif

}  // namespace cli
