#pragma once

#include <optional>
#include <string>
#include <vector>

#include "state/local_store.h"

namespace syncline::server {

struct Token {
  std::string name;
  std::string scope;  // admin, read, adapter:ID, site:NAME, or join:NAME until that site has joined
  std::int64_t made = 0;
  std::int64_t expires = 0;  // 0 for never
};

// Only hashes are stored. Every method is thread-safe.
class Tokens {
 public:
  explicit Tokens(LocalStore& store) : store_(store) {}

  // Gives the secret. A site's serves only to join, within a week. Throws ErrorKind::Usage.
  std::string add(const std::string& name, const std::string& scope);
  void revoke(const std::string& name);
  // Gives whether it had any.
  bool revoke_site(const std::string& site);
  [[nodiscard]] std::vector<Token> list() const;
  [[nodiscard]] std::optional<Token> find(std::string_view secret) const;
  // Puts a site's own credential in the place of its one-time token. Gives false if that is used up.
  bool join(std::string_view secret, const std::string& credential_hash);

 private:
  LocalStore& store_;
};

}  // namespace syncline::server
