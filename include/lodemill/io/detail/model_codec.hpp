#pragma once

#include "lodemill/core/detail/floating_point.hpp"
#include "lodemill/data/detail/schema_codec.hpp"
#include "lodemill/io/model_file.hpp"

namespace lodemill {

// Each family instantiates these two templates with its `Codec`.

template <Storable Model>
Model ModelFile::get() const {
  const detail::MaskedTraps masked;
  if (kind() != Model::kind)
    detail::fail(name_, ": holds a model of kind ", detail::quote(kind()), ", not ",
                 detail::quote(Model::kind));
  try {
    return detail::decode<Model>(static_cast<const detail::Json*>(json_.get())->at("model"));
  } catch (const detail::Json::exception& error) {
    detail::fail(name_, ": the model is damaged: ", error.what());
  } catch (const Error& error) {
    detail::fail(name_, ": the model is damaged: ", error.what());
  }
}

template <Storable Model>
std::string to_text(const Model& model) {
  detail::Json json = detail::encode(model);
  const std::unique_ptr<detail::Json, void (*)(detail::Json*)> guard{
      &json, [](detail::Json* own) { detail::clear_bottom_up(*own); }};
  const std::string body = json.dump();
  return detail::concat(R"({"format":"lodemill","version":)", model_file_version, R"(,"kind":")",
                        Model::kind, R"(","model":)", body, "}\n");
}

}  // namespace lodemill
