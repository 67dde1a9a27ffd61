#pragma once

#include "lodemill/core/detail/floating_point.hpp"
#include "lodemill/data/detail/novelty_codec.hpp"
#include "lodemill/data/detail/schema_codec.hpp"
#include "lodemill/io/detail/model_json.hpp"
#include "lodemill/io/detail/safetensors.hpp"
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
    const detail::Json& json = static_cast<const detail::Json*>(json_.get())->at("model");
    auto model = detail::decode<Model>(json);
    if constexpr (requires { model.has_novelty(); }) {
      if (json.contains("novelty"))
        model.set_novelty(detail::read_novelty(json["novelty"], model.schema()));
    }
    return model;
  } catch (const detail::Json::exception& error) {
    detail::fail(name_, ": the model is damaged: ", error.what());
  } catch (const Error& error) {
    detail::fail(name_, ": the model is damaged: ", error.what());
  }
}

template <Storable Model>
void write_model(const Model& model, ModelFormat format,
                 const std::function<void(std::string_view)>& write) {
  const detail::MaskedTraps masked;
  detail::Json json;
  if constexpr (requires { detail::Codec<Model>::write(model, format); })
    json = detail::Codec<Model>::write(model, format);
  else
    json = detail::encode(model);
  const std::unique_ptr<detail::Json, void (*)(detail::Json*)> guard{
      &json, [](detail::Json* own) { detail::clear_bottom_up(*own); }};
  if constexpr (requires { model.has_novelty(); }) {
    if (model.has_novelty()) json["novelty"] = detail::write_novelty(model.training_region());
  }
  if (format == ModelFormat::safetensors)
    return detail::write_safetensors(json, Model::kind, model_file_version, write);
  write(detail::concat(R"({"format":"lodemill","version":)", model_file_version, R"(,"kind":")",
                       Model::kind, R"(","model":)"));
  detail::JsonWriter{write}.finish(json, "}\n");
}

}  // namespace lodemill
