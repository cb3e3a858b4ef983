// Files and messages, from their bytes to typed rows.
#include "base/error.h"
#include "base/strings.h"
#include "data/row_codec.h"
#include "drivers/file/text_readers.h"
#include "drivers/kafka/events.h"
#include "drivers/records/inference.h"
#include "parsers.h"

namespace syncline::fuzz {
namespace {

class Text final : public records::Input {
 public:
  explicit Text(std::string_view bytes) : rest_(bytes) {}

  size_t read(char* out, size_t size) override {
    const size_t count = rest_.copy(out, size);
    rest_.remove_prefix(count);
    return count;
  }

 private:
  std::string_view rest_;
};

std::string rows_of(const std::optional<records::Readable>& readable) {
  Buffer bytes;
  if (!readable) return "";
  readable->read({.table = &readable->table, .columns = readable->table.columns}, [&](Batch& batch) {
    encode_row(bytes, batch.rows().cells);
    for (const Batch::Remark& remark : batch.remarks()) bytes.append(remark.cause);
  });
  return std::string(bytes.view());
}

void feed_file(std::string_view bytes, const std::function<file::TextChunks::Parse()>& make_parser) {
  const size_t small_bytes = 1 + take_choice(bytes, 40);
  const auto rows_by = [&](size_t chunk_bytes) {
    const records::Scan scan = [&](const records::TakeRecords& take) {
      Text text(bytes);
      file::TextChunks(text, "f", chunk_bytes).run(make_parser(), take);
    };
    const SyncOptions options;
    Briefing briefing(options);
    std::vector<std::string> notes;
    return rows_of(records::infer_table({.name = {"", "t"}}, scan, briefing, notes));
  };
  const std::string whole = rows_by(1U << 16U);
  require(rows_by(small_bytes) == whole, "rows do not depend on where a file is cut into chunks");
}

}  // namespace

void feed_csv(std::string_view bytes) {
  feed_file(bytes, [] { return file::csv_parser("f", {}, ','); });
}

void feed_jsonl(std::string_view bytes) { feed_file(bytes, file::jsonl_parser); }

// A line is a key, a tab and a value.
void feed_kafka(std::string_view bytes) {
  const SyncOptions options;
  Briefing briefing(options);
  kafka::Events events({"", "t"}, {}, "precise");
  const kafka::Place place{};
  std::int64_t offset = 0;
  for (const std::string_view line : split(bytes, '\n')) {
    const size_t tab = line.find('\t');
    events.add({.place = place,
                .offset = offset++,
                .key = line.substr(0, tab),
                .value = tab == std::string_view::npos ? std::nullopt : std::optional(line.substr(tab + 1))},
               briefing);
  }
  std::vector<std::string> notes;
  rows_of(events.take_table(bytes.size() % 2 == 0, briefing, notes));
}

}  // namespace syncline::fuzz
