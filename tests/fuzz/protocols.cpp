// What adapters and remote sites send, and what a target gives back.
#include "adapter/message.h"
#include "adapter/structure.h"
#include "base/compression.h"
#include "parsers.h"
#include "publish/items.h"
#include "remote/spelling.h"
#include "remote/wire.h"
#include "sync/scan_state.h"

namespace syncline::fuzz {

void feed_adapter(std::string_view bytes) {
  const adapter::Message message = adapter::Message::parse(bytes);
  try {
    if (message.is_error) throw adapter::error_in(message, "");
    const Json body = parse_json(message.body);
    if (body.is_string()) adapter::iso_time(adapter::time_in(body));
    for (const adapter::Structure& structure : adapter::Structure::list(body)) static_cast<void>(structure.layout());
  } catch (const Json::exception&) {  // NOLINT(bugprone-empty-catch): a refusal
  }
}

void feed_site(std::string_view bytes) {
  try {
    const remote::Envelope envelope = remote::Envelope::from(bytes.starts_with('[') ? compressed(bytes) : bytes);
    Buffer again;
    for (const Piece& piece : envelope.pieces) {
      for (const Item& item : items_in(piece.items)) put_item(again, item);
    }
    remote::check_reply(envelope);
    if (envelope.head.contains("offer")) envelope.head.at("offer").get<Offer>();
    if (envelope.head.contains("definition")) envelope.head.at("definition").get<SiteDefinition>();
  } catch (const nlohmann::json::exception&) {  // NOLINT(bugprone-empty-catch): a refusal
  }
}

void feed_checkpoint(std::string_view bytes) {
  const ScanState state = ScanState::decode(bytes);
  for (const std::int64_t id : state.digests.sorted_ids()) static_cast<void>(state.digests.span_of(id));
  require(ScanState::decode(state.encode()).rows() == state.rows(), "a checkpoint is read as it was written");
}

}  // namespace syncline::fuzz
