#include "drivers/kafka/binary.h"

#include <openssl/bn.h>
#include <openssl/evp.h>

#include "data/decimal.h"
#include "drivers/records/json_cells.h"

namespace syncline::kafka {
namespace {

using records::Malformed;
using BigNumber = std::unique_ptr<BIGNUM, void (*)(BIGNUM*)>;

// More than any database holds. The conversion's time grows with the square.
constexpr size_t kMostNumberBytes = size_t{1} << 16U;
constexpr std::int64_t kMostScale = 150'000;

unsigned char* raw(char* bytes) { return reinterpret_cast<unsigned char*>(bytes); }
const unsigned char* raw(const char* bytes) { return reinterpret_cast<const unsigned char*>(bytes); }

void invert(std::string& bytes) {
  for (char& byte : bytes) byte = static_cast<char>(~static_cast<unsigned char>(byte));
}

}  // namespace

void append_base64(Buffer& out, std::string_view bytes) {
  out.append('"');
  char* at = out.room(bytes.size() / 3 * 4 + 5);
  out.end_at(at + EVP_EncodeBlock(raw(at), raw(bytes.data()), static_cast<int>(bytes.size())));
  out.append('"');
}

std::string from_base64(std::string_view text) {
  std::string bytes(text.size() / 4 * 3, '\0');
  const size_t padding = text.size() - std::min(text.find('='), text.size());
  if (text.size() % 4 != 0 || padding > 2 ||
      std::cmp_not_equal(EVP_DecodeBlock(raw(bytes.data()), raw(text.data()), static_cast<int>(text.size())),
                         bytes.size()))
    throw Malformed{"a value is not base 64"};
  bytes.resize(bytes.size() - padding);
  return bytes;
}

std::string unscaled_bytes(std::string_view decimal, int scale) {
  const Decimal parts = Decimal::parse(decimal).value_or(Decimal());
  std::string digits = "0" + std::string(parts.whole) + std::string(parts.fraction);
  digits.resize(1 + parts.whole.size() + scale, '0');
  BIGNUM* parsed = nullptr;
  if (BN_dec2bn(&parsed, digits.c_str()) == 0) throw std::bad_alloc();
  const BigNumber number(parsed, BN_free);
  const bool is_negative = parts.negative && BN_is_zero(parsed) == 0;
  if (is_negative) BN_sub_word(parsed, 1);
  std::string bytes(BN_num_bits(parsed) / 8 + 1, '\0');
  BN_bn2binpad(parsed, raw(bytes.data()), static_cast<int>(bytes.size()));
  if (is_negative) invert(bytes);
  return bytes;
}

std::string decimal_of(std::string bytes, std::int64_t scale) {
  if (bytes.empty() || bytes.size() > kMostNumberBytes || scale > kMostScale || scale < -kMostScale)
    throw Malformed{"a decimal has no digits, or too many"};
  const bool is_negative = static_cast<unsigned char>(bytes[0]) >= 0x80U;
  if (is_negative) invert(bytes);
  const BigNumber number(BN_bin2bn(raw(bytes.data()), static_cast<int>(bytes.size()), nullptr), BN_free);
  if (!number || (is_negative && BN_add_word(number.get(), 1) == 0)) throw std::bad_alloc();
  const std::unique_ptr<char, void (*)(char*)> printed(BN_bn2dec(number.get()), [](char* text) { OPENSSL_free(text); });
  if (!printed) throw std::bad_alloc();
  std::string text = printed.get();
  if (scale < 0 && text != "0") text.append(-scale, '0');
  if (scale > 0) {
    if (std::ssize(text) <= scale) text.insert(0, scale + 1 - text.size(), '0');
    text.insert(text.size() - scale, 1, '.');
  }
  return is_negative ? "-" + text : text;
}

}  // namespace syncline::kafka
