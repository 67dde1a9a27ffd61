#pragma once

#include <cerrno>
#include <charconv>
#include <stdexcept>
#include <system_error>

#include "lodemill/core/config.hpp"

namespace lodemill {

/// What the library throws. A collective call throws it on every rank, with one message.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

/// A string or a number in a message. Numbers get their shortest round-trip form, in any locale.
class MessagePart {
 public:
  template <class Part>
  MessagePart(const Part& part) {
    if constexpr (std::same_as<Part, char>) {
      text_ = {&part, 1};
    } else if constexpr (std::is_arithmetic_v<Part>) {
      format(part);
    } else {
      text_ = part;
    }
  }
  MessagePart(const MessagePart&) = delete;
  MessagePart& operator=(const MessagePart&) = delete;

  [[nodiscard]] std::string_view text() const { return text_; }

  /// Not inlined, so that the library's many messages compile quickly.
  [[gnu::noinline]] static std::string join(std::initializer_list<MessagePart> parts) {
    std::string text;
    for (const MessagePart& part : parts) text += part.text_;
    return text;
  }

 private:
  [[gnu::noinline]] void format(auto number) {
    text_ = {digits_.data(), std::to_chars(digits_.begin(), digits_.end(), number).ptr};
  }

  std::array<char, 32> digits_;
  std::string_view text_;
};

[[noreturn, gnu::cold, gnu::noinline]] inline void fail_with(
    std::initializer_list<MessagePart> parts) {
  throw Error{MessagePart::join(parts)};
}

inline void append(std::string& text, const MessagePart& part) { text += part.text(); }

template <class... Parts>
std::string concat(const Parts&... parts) {
  return MessagePart::join({parts...});
}

template <class... Parts>
[[noreturn, gnu::cold]] void fail(const Parts&... parts) {
  fail_with({parts...});
}

/// Why the last system call failed.
inline std::string system_reason() { return std::generic_category().message(errno); }

}  // namespace detail

/// `text` with its control characters escaped, so that it stays on one line of a terminal.
inline std::string printable(std::string_view text) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string result;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (letter == '\n') {
      result += "\\n";
    } else if (byte < 0x20 || byte == 0x7f) {
      result += detail::concat("\\x", hex[byte / 16], hex[byte % 16]);
    } else {
      result += letter;
    }
  }
  return result;
}

/// The first `bytes` of a UTF-8 text, cut between characters, and "..." if there is more.
inline std::string shorten(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return std::string{text};
  while (bytes > 0 && (static_cast<unsigned char>(text[bytes]) & 0xc0U) == 0x80) --bytes;
  return detail::concat(text.substr(0, bytes), "...");
}

namespace detail {

/// A user's text for a message: shortened, escaped and in quotes.
inline std::string quote(std::string_view text) {
  return concat('"', printable(shorten(text, 60)), '"');
}

}  // namespace detail
}  // namespace lodemill
