#include "state/rejects.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "data/temporal.h"
#include "data/text_form.h"

namespace syncline {
namespace {

using Json = nlohmann::json;

std::string json_string(std::string_view text, bool ascii = false) {
  return Json(text).dump(-1, ' ', ascii, Json::error_handler_t::replace);
}

std::string in_ascii(const std::string& json) { return nlohmann::ordered_json::parse(json).dump(-1, ' ', true); }

}  // namespace

std::string describe_value(const Value& value, const Type& type) {
  if (value.is_null()) return "null";
  Buffer scratch;
  const std::string_view text = text_form(value, type, scratch);
  if (value.is_integer() && (type.loose || type.kind == Kind::Integer || type.kind == Kind::Boolean))
    return std::string(text);
  try {
    return Json(text).dump();
  } catch (const Json::type_error&) {  // not UTF-8, so keep its bytes
    return json_string(text_form(Value::of_blob(value.bytes()), Kind::Bytes, scratch));
  }
}

std::string describe_cells(std::span<const NamedValue> cells) {
  std::string out = "{";
  for (const NamedValue& cell : cells) {
    if (out.size() > 1) out += ',';
    out.append(json_string(cell.name)).append(":").append(describe_value(cell.value, *cell.type));
  }
  return out + "}";
}

Reject describe_reject(std::span<const NamedValue> cells, std::span<const size_t> key, std::string cause) {
  std::vector<NamedValue> key_cells;
  for (const size_t position : key) key_cells.push_back(cells[position]);
  return {.key = describe_cells(key_cells), .values = describe_cells(cells), .cause = std::move(cause)};
}

// They may have been stored with escapes, as by `flush`.
void remove_rejects(Target& target, const std::string& table_id, std::span<const std::string> keys) {
  std::vector<std::string> escaped;
  std::ranges::transform(keys, std::back_inserter(escaped), in_ascii);
  target.store().remove_rejects(table_id, escaped);
  if (std::ranges::equal(keys, escaped)) return;
  try {
    target.atomically([&] { target.store().remove_rejects(table_id, keys); });
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Refused) throw;
  }
}

void RejectLog::add(Reject reject) {
  reject.table = table_name_;
  reject.time = temporal::now();
  // An engine's message may quote part of a value, and cut it inside a character.
  reject.cause = Json::parse(json_string(reject.cause));
  pending_bytes_ += sizeof reject + reject.key.size() + reject.values.size() + reject.cause.size();
  pending_.push_back(std::move(reject));
  if (pending_bytes_ > (size_t{1} << 19U)) flush();
}

void RejectLog::flush() {
  if (pending_.empty()) return;
  // The cause of a reject may be a character that the target's encoding lacks. Its escape fits in any.
  for (const bool escaped : {false, true}) {
    try {
      store_.add_rejects(table_id_, pending_);
      break;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Refused) throw;
      if (escaped) throw Error(ErrorKind::Failed, fmt::format("cannot keep a rejected row: {}", error.what()));
    }
    for (Reject& reject : pending_) {
      reject.key = in_ascii(reject.key);
      reject.values = in_ascii(reject.values);
      reject.cause = json_string(reject.cause, true);
    }
  }
  pending_.clear();
  pending_bytes_ = 0;
}

}  // namespace syncline
