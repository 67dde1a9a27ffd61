// What the fuzzers and the property tests ask of any bytes: a sound result, or an `Error`.

#pragma once

#include <sys/mman.h>

#include <lodemill/bp/model.hpp>
#include <lodemill/cluster/model.hpp>
#include <lodemill/io/detail/parse_blocks.hpp>
#include <lodemill/io/read.hpp>
#include <lodemill/io/write.hpp>
#include <lodemill/linear/model.hpp>
#include <lodemill/som/model.hpp>
#include <lodemill/tree/model.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "../support/stored.hpp"

namespace fuzz {

namespace lm = lodemill;

/// A file in memory.
class Bytes {
 public:
  explicit Bytes(std::string_view bytes)
      : file_{memfd_create("bytes", MFD_CLOEXEC), "a file in memory"} {
    file_.write(bytes);
  }
  [[nodiscard]] std::string path() const {
    return "/proc/self/fd/" + std::to_string(file_.number());
  }

 private:
  lm::detail::Descriptor file_;
};

/// The rows as text, or nothing if they are refused. Throws if the size of the blocks changes that.
inline std::optional<std::string> read_rows(std::string_view text, lm::Format format) {
  const Bytes bytes{text};
  const lm::Context context{{.threads = 1}};
  const auto read = [&](lm::Index block_bytes) -> std::optional<std::string> {
    try {
      lm::detail::RowFile file{context,
                               {bytes.path(), {.format = format}},
                               block_bytes > 100 ? lm::detail::open_loader<lm::Mapped>
                                                 : lm::detail::open_loader<lm::Stream>};
      file.scan(context, block_bytes);
      const lm::Dataset data = lm::detail::parse_blocks({}, 1, file, file.own_blocks(), nullptr);
      return data.schema.sparse ? lm::libsvm_rows(data) : lm::csv_header(data) + lm::csv_rows(data);
    } catch (const lm::Error&) {
      return {};
    }
  };
  auto rows = read(1 << 20);
  if (rows != read(13)) throw std::logic_error{"the blocks change the rows"};
  return rows;
}

/// Reads every value of a NumPy array, unless it is refused.
inline void read_array(std::string_view content) try {
  const Bytes bytes{content};
  const lm::File file{bytes.path(), {.format = lm::Format::npy, .labelled = false}};
  static_cast<void>(lm::csv_rows(lm::read(lm::Context{{.threads = 1}}, file)));
} catch (const lm::Error&) {
  return;
}

template <class Model>
void use_model(const lm::ModelFile& file) {
  if (file.kind() != Model::kind) return;
  const auto model = file.get<Model>();
  if (!(loaded<Model>(stored(model)) == model))
    throw std::logic_error{"the model changes when it is stored again"};
  const lm::Index width = model.schema().width;
  for (const double value : {0.0, 1.0, -1e90, std::nan("")}) try {
      lm::SparseRows row{{0, 1}, {0}, std::vector{value}};
      const lm::Features x = width > 1000
                                 ? lm::Features{std::move(row), width}
                                 : lm::Features{std::vector<lm::Values>(width, std::vector{value})};
      if constexpr (requires { model.outputs(x); }) static_cast<void>(model.outputs(x));
      if constexpr (requires { model.has_novelty(); }) {
        if (model.has_novelty()) static_cast<void>(model.novelty(x));
      }
      if constexpr (requires { model.density(); }) {
        if (model.density().grid_points() > 0) static_cast<void>(model.density()(x));
      }
      if constexpr (requires { model.u_matrix(); }) static_cast<void>(model.u_matrix());
      for (const lm::Label label : model.predict(x)) {
        if (Model::kind != lm::SomModel::kind && model.schema().classes.size() > 0)
          static_cast<void>(model.schema().classes.name(label));
      }
    } catch (const lm::Error&) {
      if (value == 1) throw;  // A model may refuse the others.
    }
}

/// Whether the text is a model that predicts.
inline bool load_and_predict(std::string_view text) {
  const Bytes bytes{text};
  try {
    const lm::ModelFile file{bytes.path()};
    use_model<lm::TreeModel>(file);
    use_model<lm::Ensemble>(file);
    use_model<lm::LinearModel>(file);
    use_model<lm::ClusterModel>(file);
    use_model<lm::Network>(file);
    use_model<lm::SomModel>(file);
    return true;
  } catch (const lm::Error&) {
    return false;
  }
}

}  // namespace fuzz
