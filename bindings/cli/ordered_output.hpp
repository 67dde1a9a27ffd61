#pragma once

#include <lodemill/core/output_file.hpp>
#include <lodemill/io/write.hpp>
#include <lodemill/parallel/context.hpp>
#include <lodemill/parallel/transfers.hpp>

#include "settings.hpp"

namespace cli {

/// A file that the first rank writes, from the bytes of all ranks in their order. If its name ends
/// in `.npy`, they are the values of a NumPy array. All members are collective.
class OrderedOutput {
 public:
  OrderedOutput(const lm::Context& context, const std::string& path)
      : context_{context}, array_{path.ends_with(".npy")} {
    if (context.rank() == 0) file_.emplace(path).write(array_ ? lm::npy_header(0, {}) : "");
  }

  [[nodiscard]] bool is_array() const { return array_; }

  void write(const std::string& own) {
    const auto texts = lm::gather(context_.ranks(), own);
    if (file_) file_->write({texts.all().data(), texts.all().size()});
    bytes_ += std::ssize(texts.all());
  }

  /// Completes the file. An array's header gets the `rows`, and the type: doubles or `integers`.
  void commit(lm::Index rows = 0, bool integers = false) {
    context_.ranks().check_peers();
    if (!file_) return;
    const lm::Index columns = bytes_ / 8 / std::max<lm::Index>(1, rows);
    if (array_)
      file_->overwrite_start(
          lm::npy_header(rows, columns > 1 ? std::optional{columns} : std::nullopt, integers));
    file_->commit();
  }

 private:
  const lm::Context& context_;
  bool array_;
  std::optional<lm::OutputFile> file_;
  lm::Index bytes_ = 0;
};

}  // namespace cli
