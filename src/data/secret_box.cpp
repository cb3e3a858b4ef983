#include "data/secret_box.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sodium.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "base/strings.h"

namespace syncline {
namespace {

namespace fs = std::filesystem;

constexpr auto kHint =
    "Set SYNCLINE_SECRET_KEY, or use the key file of the user who stored the secret. A database's password can also be "
    "in ~/.pgpass or ~/.my.cnf.";

unsigned char* raw(std::string& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }

std::string random_bytes(size_t count) {
  if (sodium_init() < 0) throw Error(ErrorKind::Failed, "libsodium cannot start");
  std::string bytes(count, '\0');
  randombytes_buf(bytes.data(), count);
  return bytes;
}

std::string secret(bool makes) {
  if (const char* given = std::getenv("SYNCLINE_SECRET_KEY"); given != nullptr && *given != '\0') return given;
  const char* config = std::getenv("XDG_CONFIG_HOME");
  const char* home = std::getenv("HOME");
  const fs::path path = (config != nullptr ? fs::path(config) : fs::path(home == nullptr ? "" : home) / ".config") /
                        "syncline/secret-key";
  std::error_code ignored;
  if (makes && path.is_absolute() && !fs::exists(path, ignored)) {
    fs::create_directories(path.parent_path(), ignored);
    if (const int file = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600); file >= 0) {
      const std::string text = random_hex(32);
      if (::write(file, text.data(), text.size()) != std::ssize(text) || ::fsync(file) != 0) fs::remove(path, ignored);
      ::close(file);
    }
  }
  std::string text;
  std::ifstream(path) >> text;
  if (text.empty())
    throw Error(ErrorKind::Usage, fmt::format("there is no key for secrets in {}", path.string()), kHint);
  return text;
}

std::string key(bool makes) {
  if (sodium_init() < 0) throw Error(ErrorKind::Failed, "libsodium cannot start");
  std::string text = secret(makes);
  std::string hash(crypto_secretbox_KEYBYTES, '\0');
  crypto_generichash(raw(hash), hash.size(), raw(text), text.size(), nullptr, 0);
  return hash;
}

}  // namespace

std::string seal(std::string plain) {
  std::string secret_key = key(true);
  std::string box =
      random_bytes(crypto_secretbox_NONCEBYTES) + std::string(crypto_secretbox_MACBYTES + plain.size(), '\0');
  crypto_secretbox_easy(raw(box) + crypto_secretbox_NONCEBYTES, raw(plain), plain.size(), raw(box), raw(secret_key));
  std::string sealed;
  append_hex(sealed, box);
  return sealed;
}

std::string unseal(const std::string& sealed) {
  constexpr size_t kOverhead = crypto_secretbox_NONCEBYTES + crypto_secretbox_MACBYTES;
  std::string box = from_hex(sealed).value_or("");
  box.resize(std::max(box.size(), kOverhead));
  std::string plain(box.size() - kOverhead, '\0');
  std::string secret_key = key(false);
  if (crypto_secretbox_open_easy(raw(plain), raw(box) + crypto_secretbox_NONCEBYTES,
                                 box.size() - crypto_secretbox_NONCEBYTES, raw(box), raw(secret_key)) != 0) {
    throw Error(ErrorKind::Usage, "a secret was stored under another key", kHint);
  }
  return plain;
}

std::string random_hex(size_t bytes) {
  std::string text;
  append_hex(text, random_bytes(bytes));
  return text;
}

std::string token_hash(std::string_view token) {
  std::string hash(crypto_hash_sha256_BYTES, '\0');
  crypto_hash_sha256(raw(hash), reinterpret_cast<const unsigned char*>(token.data()), token.size());
  std::string text;
  append_hex(text, hash);
  return text;
}

}  // namespace syncline
