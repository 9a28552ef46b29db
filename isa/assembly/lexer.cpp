#include "isa/assembly/lexer.h"

#include <algorithm>
#include <cctype>

#include "isa/support/text.h"

namespace hexlane::assembly {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '.';
}

size_t word_length(std::string_view text) {
  const bool is_decimal = is_digit(text[0]) && !text.starts_with("0x");
  size_t length = 1;
  for (; length < text.size(); ++length) {
    const bool signs_exponent =
        is_decimal && text[length - 1] == 'e' && (text[length] == '-' || text[length] == '+');
    if (!is_word_letter(text[length]) && !signs_exponent) break;
  }
  return length;
}

// Reads the string at the start of `text` into the token, and returns its length in the source.
size_t read_string(std::string_view text, Token& token) {
  for (size_t at = 1; at < text.size(); ++at) {
    if (text[at] == '"') return at + 1;
    if (text[at] != '\\') {
      token.text += text[at];
    } else if (const std::string_view escape = text.substr(++at, 3); escape.size() == 3 && escape[0] == 'x') {
      token.text += static_cast<char>(at_place(token.place(), [&] { return from_hex(escape.substr(1)); })[0]);
      at += 2;
    } else if (escape.starts_with('"') || escape.starts_with('\\')) {
      token.text += escape[0];
    } else {
      token.reject(R"(a string's only escapes are \", \\ and \xNN)");
    }
  }
  token.reject("the string has no closing quote");
}

size_t read_token(std::string_view text, Token& token) {
  if (text[0] == '"') {
    token.kind = Token::Kind::kString;
    return read_string(text, token);
  }
  size_t length = text.starts_with("<<") || text.starts_with(">>") ? 2 : 1;
  if (is_word_letter(text[0])) {
    token.kind = is_digit(text[0]) ? Token::Kind::kNumber : Token::Kind::kName;
    length = word_length(text);
  } else if (length == 1 && std::string_view("{}[]():;,=+-*/%&|^~").find(text[0]) == std::string_view::npos) {
    const auto byte = static_cast<unsigned char>(text[0]);
    if (std::isprint(byte) != 0) token.reject("unexpected character '{}'", text[0]);
    token.reject("unexpected byte {:#04x}; outside strings and comments, assembly is plain ASCII", byte);
  }
  token.text = text.substr(0, length);
  return length;
}

}  // namespace

std::vector<Token> tokenise(std::string_view text, const std::string& file) {
  std::vector<Token> tokens;
  int number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    size_t at = 0;
    while ((at = std::min(line.find_first_not_of(" \t\r", at), line.size())) < line.size()) {
      if (line[at] == '#' || line.substr(at).starts_with("//")) break;
      Token token{Token::Kind::kSymbol, "", &file, number, static_cast<int>(at) + 1};
      at += read_token(line.substr(at), token);
      tokens.push_back(std::move(token));
    }
    tokens.push_back({Token::Kind::kEndOfLine, "", &file, number, static_cast<int>(at) + 1});
  }
  tokens.back().kind = Token::Kind::kEndOfFile;
  return tokens;
}

bool is_name(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && text[0] != '.' && std::ranges::all_of(text, is_word_letter);
}

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += byte < ' ' || byte == 0x7f ? fmt::format("\\x{:02x}", byte) : std::string(1, letter);
  }
  return quoted + '"';
}

bool Cursor::accept(std::string_view symbol) {
  if (!peek().is(symbol)) return false;
  take();
  return true;
}

void Cursor::expect(std::string_view symbol) {
  if (!accept(symbol)) reject_for(fmt::format("'{}'", symbol));
}

const Token& Cursor::expect(Token::Kind kind, std::string_view what) {
  if (peek().kind != kind) reject_for(what);
  return take();
}

void Cursor::expect_end_of_line() const {
  if (!peek().ends_line()) reject_for("the end of the line");
}

void Cursor::reject_for(std::string_view wanted) const {
  peek().reject("expected {}, found {}", wanted,
                peek().ends_line() ? "the end of the line" : fmt::format("'{}'", peek().text));
}

}  // namespace hexlane::assembly
