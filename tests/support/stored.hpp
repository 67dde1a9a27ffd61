#pragma once

#include <sys/mman.h>

#include <lodemill/core/detail/descriptor.hpp>
#include <lodemill/io/model_file.hpp>
#include <nlohmann/json.hpp>

using Json = nlohmann::json;

/// The "model" in a model's file.
template <class Model>
Json stored(const Model& model) {
  return Json::parse(lodemill::to_text(model)).at("model");
}

/// Loads a file that has this "model".
template <class Model>
Model loaded(const Json& model) {
  const lodemill::detail::Descriptor file{memfd_create("model", 0), "model"};
  file.write(
      Json{{"format", "lodemill"}, {"version", 1}, {"kind", Model::kind}, {"model", model}}.dump());
  return lodemill::load<Model>("/proc/self/fd/" + std::to_string(file.number()));
}
