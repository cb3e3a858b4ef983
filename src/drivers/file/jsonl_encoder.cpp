// Two marks tell our reader what JSON cannot, and mean nothing to any other. Text that looks like a date or the like
// has its first character escaped. A tab stands before a JSON column's value if that is no object or array.

#include "base/strings.h"
#include "data/decimal.h"
#include "data/json_text.h"
#include "data/temporal.h"
#include "drivers/file/encoder.h"
#include "drivers/records/cell_reader.h"
#include "drivers/records/spellings.h"

namespace syncline::file {
namespace {

bool could_be_misread(std::string_view text) {
  return records::parse_iso_moment(text) || records::is_uuid(text) || records::is_hex_bytes(text) ||
         (text.size() >= 8 && text[2] == ':' && temporal::parse_time(text));
}

class JsonlEncoder final : public Encoder {
 public:
  JsonlEncoder(const Table& table, Emit emit) : emit_(std::move(emit)) {
    for (const Column& column : table.columns) {
      Buffer name;
      append_json_string(name, column.name);
      members_.push_back(
          {std::string(name.view()) + ":", column.type.kind == Kind::Geometry ? Kind::Bytes : column.type.kind});
    }
  }

  void write(Rows rows) override {
    out_.clear();
    for (size_t i = 0; i < rows.size(); ++i) {
      char separator = '{';
      for (size_t cell = 0; cell < rows.width; ++cell) {
        const Value& value = rows[i][cell];
        const Member& member = members_[cell];
        if (value.is_null() && member.kind == Kind::Json) continue;  // there, null is a value
        out_.append(std::exchange(separator, ','));
        out_.append(member.name);
        add(value, member.kind);
      }
      out_.append(separator == '{' ? "{}\n" : "}\n");
    }
    emit_(out_.view());
  }

 private:
  struct Member {
    std::string name;
    Kind kind;
  };

  void add(const Value& value, Kind kind) {
    if (kind == Kind::Text && value.is_text() && could_be_misread(value.bytes())) {
      out_.append("\"\\u00");
      out_.end_at(write_hex(out_.room(2), value.bytes()[0]));
      out_.append(value.bytes().substr(1));
      out_.append('"');
    } else if (kind == Kind::Json) {
      const std::string_view text = trimmed(value.bytes());
      if (!text.starts_with('{') && !text.starts_with('[')) out_.append('\t');
      append_json(out_, Value::of_text(text), kind, scratch_);
    } else {
      append_json(out_, value, kind, scratch_);
    }
  }

  Emit emit_;
  std::vector<Member> members_;
  Buffer out_;
  Buffer scratch_;
};

}  // namespace

std::unique_ptr<Encoder> jsonl_encoder(const Table& table, Emit emit) {
  return std::make_unique<JsonlEncoder>(table, std::move(emit));
}

}  // namespace syncline::file
