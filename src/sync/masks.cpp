#include "sync/masks.h"

#include <sodium.h>

#include "base/error.h"
#include "base/strings.h"
#include "data/decimal.h"
#include "data/text_form.h"

namespace syncline {
namespace {

constexpr size_t kHashBytes = 16;
constexpr std::string_view kConstant = "constant:";

void blake2b(std::span<unsigned char> out, std::string_view text, std::span<const unsigned char> key) {
  static const bool ready = sodium_init() >= 0;
  if (!ready) throw Error(ErrorKind::Failed, "libsodium cannot start");
  crypto_generichash(out.data(), out.size(), reinterpret_cast<const unsigned char*>(text.data()), text.size(),
                     key.data(), key.size());
}

}  // namespace

Column masked_column(Column column, const std::string& rule) {
  if (rule.empty()) return column;
  column.fallback = {};  // a default can be as telling as a value
  column.nullable = true;
  const bool too_short = column.type.kind == Kind::Text && rule != "null" &&
                         (!column.type.labels.empty() ||
                          (column.type.length >= 0 && std::ssize(rule) > column.type.length + std::ssize(kConstant)));
  if (rule == "hash") {
    column.type = {.kind = Kind::Text, .length = 2 * kHashBytes};
  } else if (too_short || (column.type.kind == Kind::Any && rule != "null")) {
    column.type = Type::of(Kind::Text);
  }
  return column;
}

std::string mask_key_check(const std::string& key) {
  Arena arena;
  Value value = Value::of_text("the check of a key");
  Mask("hash", Type(), key).apply(value, arena);
  return std::string(value.bytes().substr(0, 8));
}

Mask::Mask(const std::string& rule, Type type, const std::string& key) : type_(std::move(type)) {
  if (rule.starts_with(kConstant)) {
    constant_ = rule.substr(kConstant.size());
  } else {
    rule_ = rule == "hash" ? Rule::Hash : Rule::Null;
    blake2b(key_, key, {});
  }
}

void Mask::apply(Value& value, Arena& arena) {
  if (rule_ != Rule::Hash) {
    value = rule_ == Rule::Null ? Value() : Value::of_text(arena.keep(constant_));
    return;
  }
  if (value.is_null()) return;
  // Values that would join must hash alike: 5 and 5.00, or 'a' in char(3) and in text.
  std::string_view text = text_form(value, type_, scratch_);
  if (type_.padding == Padding::Padded && type_.kind == Kind::Text)
    text = text.substr(0, text.find_last_not_of(' ') + 1);
  if (type_.kind == Kind::Decimal && text.find('.') != std::string_view::npos && Decimal::parse(text)) {
    text = text.substr(0, text.find_last_not_of('0') + 1);
    if (text.ends_with('.')) text.remove_suffix(1);
  }
  std::array<unsigned char, kHashBytes> hash{};
  blake2b(hash, text, key_);
  char* const digits = arena.allocate(2 * kHashBytes);
  for (size_t i = 0; i < kHashBytes; ++i) write_hex(digits + 2 * i, static_cast<char>(hash.at(i)));
  value = Value::of_text({digits, 2 * kHashBytes});
}

}  // namespace syncline
