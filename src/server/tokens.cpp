#include "server/tokens.h"

#include "base/error.h"
#include "base/strings.h"
#include "data/secret_box.h"
#include "data/temporal.h"

namespace syncline::server {
namespace {

Token token_of(Row row) {
  return {std::string(row[0].bytes()), std::string(row[1].bytes()), row[2].integer(), row[3].integer()};
}

}  // namespace

std::string Tokens::add(const std::string& name, const std::string& scope) {
  const bool is_site = scope.starts_with("site:");
  if (scope != "admin" && scope != "read" && ((!is_site && !scope.starts_with("adapter:")) || scope.ends_with(':')))
    throw Error(ErrorKind::Usage, "a token's scope is admin, read, adapter:ID or site:NAME");
  std::string secret = "syncline_" + random_hex(24);
  const std::int64_t now = temporal::now();
  if (store_.run("INSERT OR IGNORE INTO tokens VALUES (?, ?, ?, ?, ?)",
                 {name, token_hash(secret), is_site ? "join" + scope.substr(4) : scope, now,
                  is_site ? now + 7 * temporal::kMicrosPerDay : 0}) == 0) {
    throw Error(ErrorKind::Usage, "there is a token named " + name, "Revoke it first, or give another --name.");
  }
  return secret;
}

void Tokens::revoke(const std::string& name) {
  // What was given may be the secret itself.
  if (store_.run("DELETE FROM tokens WHERE name = ?", {name}) == 0)
    throw Error(ErrorKind::Usage, "there is no token of that name", "See the names with: syncline token list");
}

bool Tokens::revoke_site(const std::string& site) {
  return store_.run("DELETE FROM tokens WHERE scope IN ('site:' || ?1, 'join:' || ?1)", {site}) > 0;
}

std::vector<Token> Tokens::list() const {
  std::vector<Token> all;
  store_.run("SELECT name, scope, made, expires FROM tokens ORDER BY name", {},
             [&](Row row) { all.push_back(token_of(row)); });
  return all;
}

std::optional<Token> Tokens::find(std::string_view secret) const {
  std::optional<Token> found;
  store_.run("SELECT name, scope, made, expires FROM tokens WHERE hash = ? AND (expires = 0 OR expires > ?)",
             {token_hash(secret), temporal::now()}, [&](Row row) { found = token_of(row); });
  return found;
}

bool Tokens::join(std::string_view secret, const std::string& credential_hash) {
  if (credential_hash.size() != 64 || !from_hex(credential_hash))
    throw Error(ErrorKind::Usage, "credential_hash is no SHA-256 in hex");
  return store_.run(
             "UPDATE OR IGNORE tokens SET hash = ?, scope = 'site' || substr(scope, 5), expires = 0 "
             "WHERE hash = ? AND scope LIKE 'join:%'",
             {credential_hash, token_hash(secret)}) > 0;
}

}  // namespace syncline::server
