#pragma once

#include "lodemill/bp/detail/samples.hpp"
#include "lodemill/kernels/math.hpp"

namespace lodemill::detail {

/// The inputs that are non-zero in a step's sparse rows, on all data parts. Where those are few,
/// only their weights are updated, so that a step's cost is proportional to its non-zeros.
template <class T>
class TouchedInputs {
 public:
  /// A row has `inputs` in this rank's share of the first layer, the bias included. A step has
  /// `batch` rows, and up to `most_rows` here. Collective.
  TouchedInputs(const Communicator& data_parts, const Samples<T>& samples, Index inputs,
                Index batch, Index most_rows)
      : data_parts_{data_parts},
        samples_{samples},
        listed_(inputs),
        intervals_(inputs),
        layout_{data_parts} {
    for (const auto [input, value] : samples.inputs().entries) ++intervals_[input];
    all_reduce<Sum>(data_parts, intervals_);
    const double share = static_cast<double>(batch) / static_cast<double>(samples.total());
    for (double& count : intervals_)
      count = count > 0 ? 1 / (1 - portable::pow(std::max(1 - share, 1e-30), count)) : 0;
    Index longest = 0;
    for (Index row = 0; row < samples.held().size(); ++row)
      longest = std::max(longest, std::ssize(samples.inputs().sparse_row(row)));
    inputs_.reserve(inputs);
    gathered_.reserve(all_reduce<Sum>(data_parts, std::min(inputs, most_rows * longest)));
  }

  /// Finds the inputs of a step, given this rank's `rows` of it. Allocates nothing. Collective.
  void find(std::span<const Index> rows) {
    for (const std::int32_t input : inputs_) listed_[input] = false;
    inputs_.clear();
    for (const Index row : rows) {
      for (const auto [input, value] : samples_.inputs().sparse_row(row)) add(input);
    }
    if (data_parts_.size() == 1) return;
    auto& bytes = layout_.bytes;
    std::ranges::fill(bytes, 0);
    bytes[data_parts_.rank()] = std::ssize(chars_of(std::span{inputs_}));
    all_reduce<Sum>(data_parts_, bytes);
    const auto before = [&](int rank) {
      return std::reduce(bytes.begin(), bytes.begin() + rank) / Index{sizeof(std::int32_t)};
    };
    gathered_.resize(before(data_parts_.size()));
    std::ranges::copy(inputs_, gathered_.begin() + before(data_parts_.rank()));
    layout_.all_gather(data_parts_, chars_of(std::span{gathered_}));
    for (const std::int32_t input : gathered_) add(input);
    std::ranges::sort(inputs_);
  }

  [[nodiscard]] std::span<const std::int32_t> inputs() const { return inputs_; }

  /// The mean number of steps between two that touch an input.
  [[nodiscard]] T interval(Index input) const { return static_cast<T>(intervals_[input]); }

 private:
  void add(std::int32_t input) {
    if (!listed_[input]) inputs_.push_back(input);
    listed_[input] = true;
  }

  const Communicator& data_parts_;
  const Samples<T>& samples_;
  std::vector<bool> listed_;
  std::vector<double> intervals_;
  std::vector<std::int32_t> inputs_;
  AllGatherLayout layout_;
  Buffer<std::int32_t> gathered_;
};

}  // namespace lodemill::detail
