#pragma once

#include <lodemill/core/output_file.hpp>
#include <lodemill/parallel/context.hpp>
#include <lodemill/parallel/transfers.hpp>
#include <optional>
#include <string>

namespace cli {

/// A file that the first rank writes, from the texts of all ranks in their order. All members are
/// collective.
class OrderedOutput {
 public:
  OrderedOutput(const lodemill::Context& context, const std::string& path) : context_{context} {
    if (context.rank() == 0) file_.emplace(path);
  }

  void write(const std::string& own) const {
    const auto texts = lodemill::gather(context_.ranks(), own);
    if (file_) file_->write({texts.all().data(), texts.all().size()});
  }

  void commit() {
    context_.ranks().roll_call();
    if (file_) file_->commit();
  }

 private:
  const lodemill::Context& context_;
  std::optional<lodemill::OutputFile> file_;
};

}  // namespace cli
