#include "adapter/message.h"

#include <fmt/core.h>

#include "base/json.h"
#include "base/strings.h"
#include "drivers/records/json_cells.h"

namespace syncline::adapter {
namespace {

namespace json = simdjson::ondemand;
using records::or_malformed;

constexpr int kNoSuchMethod = -32'601;
constexpr int kBadParameters = -32'602;
constexpr int kHeld = 5;

Message read_members(std::string_view line) {
  const simdjson::padded_string padded(line);
  json::parser parser;
  json::document document = or_malformed(parser.iterate(padded));
  Message message;
  bool is_answer = false;
  for (auto member : or_malformed(document.get_object())) {
    const std::string_view name = or_malformed(member.unescaped_key());
    json::value value = or_malformed(member.value());
    const std::string_view text = trimmed(or_malformed(simdjson::to_json_string(value)));
    if (name == "id") message.id = text;
    if (name == "method") message.method = parse_json(text).get<std::string>();
    if (name == "params" || (name == "result" && !message.is_error) || (name == "error" && text != "null")) {
      message.body = text;
      message.is_error = name == "error";
      is_answer = name != "params";
    }
  }
  if (document.current_location().error() != simdjson::OUT_OF_BOUNDS) throw records::Malformed{"it is not valid JSON"};
  const Json id = message.id.empty() ? Json() : parse_json(message.id);
  if (!id.is_number() && !id.is_string()) throw records::Malformed{"it has no id"};
  if (is_answer != message.method.empty()) throw records::Malformed{"it needs one of method, result and error"};
  return message;
}

}  // namespace

Message Message::parse(std::string_view line) {
  try {
    return read_members(line);
  } catch (const records::Malformed& malformed) {
    throw Error(ErrorKind::Usage, malformed.cause);
  } catch (const Json::exception&) {
    throw Error(ErrorKind::Usage, "its method is no string");
  }
}

std::string call_line(std::int64_t id, std::string_view method, std::string_view parameters) {
  return fmt::format(R"({{"jsonrpc":"2.0","id":{},"method":"{}","params":{}}})", id, method, parameters) + '\n';
}

std::string result_line(std::string_view id, std::string_view result) {
  return fmt::format(R"({{"jsonrpc":"2.0","id":{},"result":{}}})", id, result) + '\n';
}

std::string error_line(std::string_view id, const Error& error) {
  int code = error.kind() == ErrorKind::Usage ? kBadParameters : 1;
  if (error.kind() == ErrorKind::Held) code = kHeld;
  if (error.code() == kUnsupported) code = kNoSuchMethod;
  const std::string message = error.what() + (error.hint().empty() ? "" : ". " + error.hint());
  return fmt::format(R"({{"jsonrpc":"2.0","id":{},"error":{}}})", id,
                     json_text({{"code", code}, {"message", message}})) +
         '\n';
}

Error error_in(const Message& answer, const std::string& prefix) {
  const Json error = parse_json(answer.body);
  const Json code = error.is_object() ? error.value("code", Json()) : Json();
  const Json message = error.is_object() ? error.value("message", Json()) : error;
  return {code == kHeld ? ErrorKind::Held : ErrorKind::Failed,
          prefix + (message.is_string() ? message.get<std::string>() : json_text(error)).substr(0, 2000), "",
          code == kNoSuchMethod ? kUnsupported : ""};
}

}  // namespace syncline::adapter
