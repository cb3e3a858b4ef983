#include <fmt/core.h>

#include "base/error.h"
#include "base/strings.h"
#include "drivers/file/text_readers.h"
#include "drivers/records/json_cells.h"

namespace syncline::file {
namespace {

namespace json = simdjson::ondemand;
using records::Cell;
using records::Form;
using records::Malformed;
using records::or_malformed;
using records::Records;

class JsonlParser {
 public:
  size_t parse(std::string_view text, bool is_last, std::uint64_t& line, Records& records) {
    size_t taken = 0;
    for (; taken < text.size(); ++line) {
      const size_t feed = std::min(text.find('\n', taken), text.size());
      const size_t end = std::min(text.substr(0, feed).find('\r', taken), feed);
      if (!is_last && end + (end < feed ? 1 : 0) >= text.size()) break;
      const std::string_view record = trimmed(text.substr(taken, end - taken));
      taken = std::min(end + (end + 1 == feed ? 2 : 1), text.size());
      if (!record.empty()) add(record, line, records);
    }
    records.names = members_.names();
    return taken;
  }

 private:
  void add(std::string_view record, std::uint64_t line, Records& records) {
    if (std::exchange(is_first_, false) && (record.starts_with('[') || record == "{")) {
      throw Error(ErrorKind::Usage,
                  fmt::format("{}{}: JSON Lines has one whole object on each line", records.origin, line),
                  "Convert it first, as with jq -c '.[]' for an array.");
    }
    const size_t first = records.cells.size();
    const size_t known = members_.names().size();
    try {
      add_members(record, records);
    } catch (const Malformed& malformed) {
      records.cells.resize(std::min(records.cells.size(), first + known));
      members_.keep_first(known);
      records.add_flaw(line, malformed.cause, record);
    } catch (const Error& error) {
      throw Error(error.kind(), fmt::format("{}{}: {}", records.origin, line, error.what()));
    }
    records.end_record(line);
  }

  // The two marks are those of JsonlEncoder.
  static Cell with_marks(const Cell& cell, std::string_view token) {
    if (cell.form() != Form::Json && *(token.data() - 1) == '\t' && *(token.data() - 2) == ':' &&
        *(token.data() - 3) == '"')
      return {Form::Json, trimmed(token)};
    return cell.form() == Form::String && token.starts_with("\"\\u00") ? Cell(Form::Text, cell.text()) : cell;
  }

  void add_members(std::string_view record, Records& records) {
    if (!record.starts_with('{')) throw Malformed{"it is no JSON object"};
    json::document document =
        or_malformed(parser_.iterate(record.data(), record.size(), record.size() + TextChunks::kPadding));
    members_.read(or_malformed(document.get_object()), records.cells, [&](size_t /*place*/, json::value value) {
      const std::string_view token = value.raw_json_token();
      return with_marks(records::json_cell(value, document, records.arena), token);
    });
    if (document.current_location().error() != simdjson::OUT_OF_BOUNDS) throw Malformed{"something follows the object"};
  }

  json::parser parser_;
  records::Members members_;
  bool is_first_ = true;
};

}  // namespace

TextChunks::Parse jsonl_parser() {
  return [parser = std::make_shared<JsonlParser>()](std::string_view text, bool is_last, std::uint64_t& line,
                                                    Records& records) {
    return parser->parse(text, is_last, line, records);
  };
}

}  // namespace syncline::file
