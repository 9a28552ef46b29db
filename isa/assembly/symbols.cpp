#include "isa/assembly/symbols.h"

#include <algorithm>

#include "isa/number_formats.h"
#include "isa/support/text.h"

namespace hexlane::assembly {
namespace {

constexpr int kMaxNesting = 64;

// As in C; -1 for a token that is no operator.
int precedence(const Token& token) {
  static const std::vector<std::vector<std::string_view>> levels{{"|"},        {"^"},      {"&"},
                                                                 {"<<", ">>"}, {"+", "-"}, {"*", "/", "%"}};
  for (int level = 0; level < std::ssize(levels); ++level) {
    if (std::ranges::any_of(levels[level], [&](std::string_view symbol) { return token.is(symbol); }))
      return level;
  }
  return -1;
}

int64_t apply(const Token& operation, int64_t left, int64_t right) {
  const char symbol = operation.text[0];
  if ((symbol == '/' || symbol == '%') && right == 0) operation.reject("division by zero");
  if ((symbol == '<' || symbol == '>') && (right < 0 || right > 63))
    operation.reject("a shift is 0 to 63 bits");
  const __int128 wide = left;
  __int128 result = 0;
  switch (symbol) {
    case '|': return left | right;
    case '^': return left ^ right;
    case '&': return left & right;
    case '<': return left << right;
    case '>': return left >> right;
    case '+': result = wide + right; break;
    case '-': result = wide - right; break;
    case '*': result = wide * right; break;
    case '/': result = wide / right; break;
    default: result = wide % right;
  }
  if (result != static_cast<int64_t>(result)) operation.reject("the result does not fit 64 bits");
  return static_cast<int64_t>(result);
}

bool is_register(std::string_view name) {
  return std::ranges::any_of(std::string_view("rvqte"),
                             [&](char letter) { return register_number(name, letter).has_value(); });
}

}  // namespace

std::optional<int64_t> register_number(std::string_view name, char letter) {
  if (name.size() < 2 || name[0] != letter ||
      name.find_first_not_of("0123456789", 1) != std::string_view::npos) {
    return std::nullopt;
  }
  return parse_integer(name.substr(1));
}

bool is_free_name(std::string_view name) {
  return is_name(name) && !is_register(name) && !find_data_type(name) && find_machine_key(name) == nullptr;
}

void Symbols::define(const Token& name, int64_t value) {
  if (!is_free_name(name.text)) name.reject("'{}' is reserved, and cannot be defined", name.text);
  const auto [earlier, is_new] = definitions_.emplace(name.text, Definition{value, &name});
  if (!is_new && earlier->second.name == nullptr) name.reject("'{}' is predefined", name.text);
  if (!is_new) name.reject("'{}' is already defined at {}", name.text, earlier->second.name->place());
}

int64_t Symbols::binary(Cursor& cursor, int least_precedence, int depth) {
  int64_t value = unary(cursor, depth);
  while (precedence(cursor.peek()) >= least_precedence) {
    const Token& operation = cursor.take();
    value = apply(operation, value, binary(cursor, precedence(operation) + 1, depth));
  }
  return value;
}

int64_t Symbols::unary(Cursor& cursor, int depth) {
  if (depth > kMaxNesting) cursor.peek().reject("the expression is nested too deeply");
  if (cursor.peek().is("-") || cursor.peek().is("+")) {
    const Token& sign = cursor.take();
    return apply(sign, 0, unary(cursor, depth + 1));
  }
  if (cursor.accept("~")) return ~unary(cursor, depth + 1);
  if (cursor.accept("(")) {
    const int64_t value = binary(cursor, 0, depth + 1);
    cursor.expect(")");
    return value;
  }
  if (cursor.peek().kind == Token::Kind::kName) return look_up(cursor.take());
  const Token& number = cursor.expect(Token::Kind::kNumber, "a number or a symbol");
  const auto value = parse_integer(number.text);
  if (!value) number.reject("'{}' is not a 64-bit integer", number.text);
  return *value;
}

int64_t Symbols::look_up(const Token& name) {
  if (const auto found = definitions_.find(name.text); found != definitions_.end())
    return found->second.value;
  if (const auto type = find_data_type(name.text)) return static_cast<int64_t>(*type);
  if (const MachineKey* key = find_machine_key(name.text);
      key != nullptr && key->integer != nullptr && key->choices.empty()) {
    return keys_used_[name.text] = static_cast<int64_t>(key->get(machine_));
  }
  if (is_register(name.text)) name.reject("expected a number or a symbol, found register '{}'", name.text);
  std::vector<std::string> known;
  known.reserve(definitions_.size());
  for (const auto& [defined, definition] : definitions_) known.push_back(defined);
  name.reject("'{}' is not defined{}", name.text, did_you_mean(name.text, known));
}

}  // namespace hexlane::assembly
