#include "remote/wire.h"

#include "base/compression.h"
#include "base/json.h"
#include "publish/confinement.h"
#include "remote/spelling.h"

namespace syncline::remote {
namespace {

constexpr size_t kMostHeadBytes = size_t{64} << 20U;
constexpr size_t kMostWordsBytes = 2000;

std::string words(const nlohmann::json& error, const char* name) {
  return error.at(name).get<std::string>().substr(0, kMostWordsBytes);
}

}  // namespace

std::string Envelope::bytes() const {
  nlohmann::json sizes = nlohmann::json::array();
  for (const Piece& piece : pieces) sizes.push_back({piece.table, piece.items.size()});
  std::string plain = stored_text(nlohmann::json::array({head, sizes})) + '\n';
  for (const Piece& piece : pieces) plain += piece.items;
  if (plain.size() > kMostMessageBytes)
    throw Error(ErrorKind::Failed, "a row is too large for a remote site: a message holds 256 MB");
  return compressed(plain);
}

Envelope Envelope::from(std::string_view bytes) {
  const std::string plain = decompressed(bytes, kMostMessageBytes);
  const size_t end = plain.find('\n');
  if (end > kMostHeadBytes) throw Error(ErrorKind::Failed, "a message has no head");
  std::string_view rest = plain;
  check_nesting(rest.substr(0, end));
  nlohmann::json both = nlohmann::json::parse(rest.substr(0, end));
  rest.remove_prefix(end + 1);
  Envelope envelope{.head = std::move(both.at(0))};
  for (const nlohmann::json& piece : both.at(1)) {
    const size_t size = piece.at(1);
    if (size > rest.size()) throw Error(ErrorKind::Failed, "a message is cut short");
    check_items(rest.substr(0, size));
    envelope.pieces.push_back({piece.at(0), std::string(rest.substr(0, size))});
    rest.remove_prefix(size);
  }
  return envelope;
}

Envelope reply_with(const Error& error) {
  return {
      .head = {{"error",
                {{"kind", error.kind()}, {"message", error.what()}, {"hint", error.hint()}, {"code", error.code()}}}}};
}

void check_reply(const Envelope& reply) {
  if (!reply.head.contains("error")) return;
  const nlohmann::json& error = reply.head.at("error");
  ErrorKind kind = error.at("kind");
  // These would mean something about our own side.
  if (kind == ErrorKind::Refused || kind > ErrorKind::Cancelled) kind = ErrorKind::Failed;
  if (kind == ErrorKind::Cancelled) throw Error(ErrorKind::Transient, "the site's server is stopping");
  throw Error(kind, words(error, "message"), words(error, "hint"), words(error, "code"));
}

}  // namespace syncline::remote
