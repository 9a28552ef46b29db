#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "isa/support/text.h"

namespace hexlane {

// What `make` gives for each item in turn, as an Item if one is named.
template <typename Item = void, typename Items, typename Make>
auto each_of(const Items& items, Make make) {
  using Made = std::decay_t<decltype(std::invoke(make, *std::begin(items)))>;
  std::vector<std::conditional_t<std::is_void_v<Item>, Made, Item>> made;
  made.reserve(std::size(items));
  for (const auto& item : items) made.emplace_back(std::invoke(make, item));
  return made;
}

// The words are separated by spaces.
inline bool is_one_of(std::string_view word, std::string_view words) {
  return std::ranges::count(split(words, ' '), word) != 0;
}

// The word at `code` in such a list, whose first has the code `first`; or else `prefix` and the number.
inline std::string name_of_code(std::string_view words, int64_t code, std::string_view prefix,
                                int64_t first = 0) {
  const std::vector<std::string_view> names = split(words, ' ');
  if (code < first || code - first >= std::ssize(names)) return std::string(prefix) + std::to_string(code);
  return std::string(names[code - first]);
}

}  // namespace hexlane
