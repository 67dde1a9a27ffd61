#pragma once

#include "lodemill/core/buffer.hpp"
#include "lodemill/parallel/transfers.hpp"

namespace lodemill::detail {

/// `answer(key)` for each of the `keys`, computed on the rank `home_of(key)`. Collective.
template <class HomeOf, class Answer>
auto ask_homes(const Communicator& ranks, std::span<const Index> keys, HomeOf home_of,
               Answer answer) {
  using T = std::invoke_result_t<Answer, Index>;
  std::vector<T> answers(keys.size());
  if (ranks.size() == 1) {
    std::ranges::transform(keys, answers.begin(), answer);
    return answers;
  }
  std::vector<int> homes(keys.size());
  std::vector<std::vector<Index>> questions(ranks.size());
  for (std::size_t i = 0; i < keys.size(); ++i)
    questions[homes[i] = home_of(keys[i])].push_back(keys[i]);
  RaggedArray<Index> asked;
  all_to_all(ranks, questions, asked);
  RaggedArray<T> replies;
  replies.resize(asked.sizes());
  std::ranges::transform(asked.all(), replies.all().begin(), answer);
  RaggedArray<T> received;
  all_to_all(ranks, replies.views(), received);
  std::vector<Index> next(ranks.size());
  for (std::size_t i = 0; i < keys.size(); ++i) answers[i] = received[homes[i]][next[homes[i]]++];
  return answers;
}

/// Sends each of the `items` to the rank `home_of(item)`, and returns those that arrive.
/// Collective.
template <class T, class HomeOf>
std::vector<T> send_to_homes(const Communicator& ranks, std::vector<T> items, HomeOf home_of) {
  if (ranks.size() == 1) return items;
  std::vector<std::vector<T>> outgoing(ranks.size());
  std::erase_if(items, [&](const T& item) {
    const int home = home_of(item);
    if (home != ranks.rank()) outgoing[home].push_back(item);
    return home != ranks.rank();
  });
  RaggedArray<T> incoming;
  all_to_all(ranks, outgoing, incoming);
  items.insert(items.end(), incoming.all().begin(), incoming.all().end());
  return items;
}

/// A block distribution of consecutive items over the ranks. The rank that holds an item is its
/// home.
class Homes {
 public:
  Homes() = default;

  /// `starts` has each rank's first item, and then their number.
  Homes(Communicator ranks, std::vector<Index> starts)
      : ranks_{std::move(ranks)}, starts_{std::move(starts)} {}

  /// Each rank holds its `own` number of items, in rank order. Collective.
  static Homes of_counts(const Communicator& ranks, Index own) {
    return {ranks, all_starts(ranks, own)};
  }

  /// The rank `holder` has all items.
  static Homes all_on(const Communicator& ranks, int holder, Index total) {
    std::vector<Index> starts(ranks.size() + 1, total);
    std::fill_n(starts.begin(), holder + 1, 0);
    return {ranks, std::move(starts)};
  }

  [[nodiscard]] const Communicator& ranks() const { return ranks_; }
  [[nodiscard]] Index total() const { return starts_.back(); }
  [[nodiscard]] Range of(int rank) const { return {starts_[rank], starts_[rank + 1]}; }
  [[nodiscard]] Range own() const { return of(ranks_.rank()); }
  [[nodiscard]] int home_of(Index item) const {
    return static_cast<int>(std::ranges::upper_bound(starts_, item) - starts_.begin()) - 1;
  }

  /// Sends the `values` of the items from `first` on to their homes, and returns those that arrive.
  /// Collective.
  template <class T>
  [[nodiscard]] Buffer<T> send_home(Buffer<T> values, Index first) const {
    if (ranks_.size() == 1) return values;
    const auto place = [&](Index item) {
      return values.begin() + std::clamp<Index>(item - first, 0, std::ssize(values));
    };
    std::vector<std::span<const T>> outgoing;
    for (int rank = 0; rank < ranks_.size(); ++rank)
      outgoing.emplace_back(place(of(rank).begin), place(of(rank).end));
    RaggedArray<T> incoming;
    all_to_all(ranks_, outgoing, incoming);
    return std::move(incoming).take();
  }

  /// `answer(item)` for each of the `items`, computed at its home. Collective.
  template <class Answer>
  [[nodiscard]] auto ask(std::span<const Index> items, Answer answer) const {
    return ask_homes(
        ranks_, items, [this](Index item) { return home_of(item); }, answer);
  }

  /// Sends each message to the home of `item_of(message)`, and returns those that arrive.
  /// Collective.
  template <class T, class ItemOf>
  [[nodiscard]] std::vector<T> send(std::vector<T> messages, ItemOf item_of) const {
    return send_to_homes(ranks_, std::move(messages),
                         [&](const T& message) { return home_of(std::invoke(item_of, message)); });
  }

 private:
  Communicator ranks_;
  std::vector<Index> starts_ = {0, 0};
};

}  // namespace lodemill::detail
