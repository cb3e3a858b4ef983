// Text is always quoted, and a heading only if it must be. So a reader can tell the text 12 from the number, and empty
// text from NULL.

#include "base/strings.h"
#include "data/text_form.h"
#include "drivers/file/csv_guard.h"
#include "drivers/file/encoder.h"

namespace syncline::file {
namespace {

bool is_written_bare(Kind kind) {
  return kind != Kind::Text && kind != Kind::Json && kind != Kind::Bits && kind != Kind::Duration &&
         kind != Kind::Interval;
}

class CsvEncoder final : public Encoder {
 public:
  CsvEncoder(const Table& table, char delimiter, Emit emit) : delimiter_(delimiter), emit_(std::move(emit)) {
    for (const Column& column : table.columns) {
      if (!kinds_.empty()) out_.append(delimiter);
      kinds_.push_back(column.type.kind == Kind::Geometry ? Kind::Bytes : column.type.kind);
      const std::string name = (needs_guard_as_heading(column.name) ? std::string(kGuard) : "") + column.name;
      out_.append(needs_quotes_as_heading(name) ? enclosed(name, '"') : name);
    }
    out_.append('\n');
  }

  void write(Rows rows) override {
    for (size_t i = 0; i < rows.size(); ++i) {
      const Row row = rows[i];
      if (std::ranges::all_of(row, &Value::is_null)) out_.append(kGuard);
      const size_t start = out_.size();
      for (size_t cell = 0; cell < row.size(); ++cell) {
        if (cell > 0) out_.append(delimiter_);
        if (!row[cell].is_null()) add(row[cell], kinds_[cell]);
      }
      // Between tabs, a record of several lines is told from several records by its other ending.
      const size_t feed = delimiter_ == '\t' ? out_.view().find('\n', start) : std::string_view::npos;
      if (feed != std::string_view::npos && out_.view()[feed - 1] != '\r') out_.append('\r');
      out_.append('\n');
    }
    finish();
  }

  void finish() override {
    emit_(out_.view());
    out_.clear();
  }

 private:
  void add(const Value& value, Kind kind) {
    std::string_view text = text_form(value, kind, scratch_);
    if (is_written_bare(kind)) {
      out_.append(text);
      return;
    }
    const bool may_look_typed = !has_shown_quotes_ || text.starts_with(kGuard);
    out_.append('"');
    if (is_formula(text) || (may_look_typed && is_typed_with_comma(text))) out_.append(kGuard);
    if (!has_shown_quotes_) has_shown_quotes_ = text.find_first_of("\"\r\n,\t ") == std::string_view::npos;
    for (size_t quote = 0; (quote = text.find('"')) != std::string_view::npos; text.remove_prefix(quote + 1)) {
      out_.append(text.substr(0, quote + 1));
      out_.append('"');
    }
    out_.append(text);
    out_.append('"');
  }

  char delimiter_;
  Emit emit_;
  std::vector<Kind> kinds_;
  bool has_shown_quotes_ = false;  // around a value that needs none
  Buffer out_;
  Buffer scratch_;
};

}  // namespace

std::unique_ptr<Encoder> csv_encoder(const Table& table, char delimiter, Emit emit) {
  return std::make_unique<CsvEncoder>(table, delimiter, std::move(emit));
}

}  // namespace syncline::file
