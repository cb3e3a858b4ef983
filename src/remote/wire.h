#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "base/cancellation.h"
#include "base/error.h"
#include "publish/site.h"

// The calls of publish/site.h, as bytes. See docs/formats.md.

namespace syncline::remote {

constexpr int kProtocol = 1;
constexpr size_t kMostMessageBytes = size_t{256} << 20U;  // before compression
constexpr size_t kPageBytes = size_t{1} << 20U;           // of items, after which a message is sent
constexpr auto kMediaType = "application/vnd.syncline.site";

// A call, or its reply.
struct Envelope {
  nlohmann::json head = nlohmann::json::object();
  std::vector<Piece> pieces;

  [[nodiscard]] std::string bytes() const;
  // Checks all but the meaning. Throws an Error, or the JSON library's.
  static Envelope from(std::string_view bytes);
};

Envelope reply_with(const Error& error);
// Throws the error of a reply that has one.
void check_reply(const Envelope& reply);

// The publisher's way to one site, whichever of them dials. Any thread may use it.
class Line {
 public:
  virtual ~Line() = default;

  // Gives the reply. It may deliver the call more than once. Throws ErrorKind::Transient after that long without a
  // sign of life.
  virtual std::string exchange(const std::string& call, double patience_seconds, Cancellation& cancellation) = 0;
};

}  // namespace syncline::remote
