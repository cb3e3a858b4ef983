// A run of the tap is handed over in pieces, each up to a STATE. Tables that it replaces come in a piece of their own,
// without the state, since they commit one by one.

#include <fmt/core.h>

#include "base/clock.h"
#include "base/strings.h"
#include "drivers/singer/driver.h"
#include "drivers/singer/stream.h"
#include "drivers/singer/tap.h"

namespace syncline::singer {
namespace {

namespace json = simdjson::ondemand;
using records::Malformed;
using records::or_malformed;

constexpr double kSecondsPerPiece = 10;
constexpr size_t kBytesPerPiece = size_t{64} << 20U;

// The members of a line that say what it is, as they are written.
struct Message {
  std::string_view type;
  std::string_view stream;
  std::string_view body;  // a record or a state
  std::string_view version;
};

class SingerSource final : public records::RecordSource {
 public:
  SingerSource(Address address, Cancellation& cancellation)
      : RecordSource({address.canonical(), address.canonical()}),
        address_(std::move(address)),
        cancellation_(cancellation) {}

 private:
  void gather(Briefing& briefing, Reading& reading) override {
    if (failure_) throw Error(*failure_);
    if (!tap_) start(briefing);
    if (briefing.state() != committed_) throw Error(ErrorKind::Transient, "the target has lost rows during the run");
    if (!has_ended_) read_piece(briefing);

    const bool feeds = briefing.use() == Briefing::Use::Feed;
    const bool has_whole = std::ranges::any_of(streams_, [](const auto& entry) { return entry.second.is_whole(); });
    const bool is_apart = feeds && has_whole && !briefing.options().dry_run;
    for (const TableName& table : has_catalog_ ? std::vector<TableName>() : briefing.fed_tables())
      if (!streams_.contains(table.name)) add_silent(table, {});
    file_ = std::make_shared<std::optional<FrameFile>>();
    for (auto& [name, stream] : streams_) {
      const Table table{.name = {"", name}, .estimated_rows = stream.waiting()};
      const bool has_news = stream.waiting() > 0 || (has_ended_ && !failure_ && !replaced_.contains(table.name));
      if (stream.is_whole()) reading.whole.insert(table.name);
      if (stream.is_taken() && !stream.is_whole() && (is_apart || !has_news)) {
        add_silent(table.name, stream.columns());
      } else {
        add(table, [&, &own = stream] { return own.take_table(briefing, reading.notes); });
      }
      stream.turn_to(file_);
    }
    replaced_ = reading.whole;
    reading.is_incremental = feeds;
    reading.has_more = feeds && (!has_ended_ || is_apart || failure_);
    if (!is_apart && feeds) committed_ = encode_state();
    reading.state = committed_;
  }

  void start(Briefing& briefing) {
    tap_ = std::make_unique<Tap>(address_, briefing.options(), cancellation_);
    Tap& tap = *tap_;
    committed_ = briefing.state();
    const Json stored = Json::parse(committed_.empty() ? R"({"tap": "", "versions": {}})" : committed_);
    if (briefing.use() == Briefing::Use::Feed && stored.value("of", tap.fingerprint()) != tap.fingerprint() &&
        !stored.at("tap").get_ref<const std::string&>().empty()) {
      throw Error(ErrorKind::Usage, "the tap's state is from another command or config, and could make it skip rows",
                  "Give the earlier --payload and --param, name another target, or start afresh with --reload.");
    }
    tap_state_ = marked_state_ = stored.at("tap");
    versions_ = stored.at("versions");
    const std::string discovered = tap.discover();
    std::optional<Catalog> catalog;
    try {
      catalog.emplace(discovered, tap_state_, briefing);
    } catch (const std::exception&) {
      tap.blame("what it printed for --discover is no catalogue: " + tap.quoted(discovered.substr(0, 2000)));
    }
    for (auto& [name, shape] : catalog->streams) stream_of(name, briefing).shape() = std::move(shape);
    has_catalog_ = !catalog->text.empty();
    // Options are checked against the first piece's tables. Rows without a key are compared when the tap starts again,
    // which needs them all at once.
    comes_in_pieces_ = briefing.use() == Briefing::Use::Feed && !briefing.options().dry_run &&
                       (!committed_.empty() || (has_catalog_ && briefing.fed_tables().empty()));
    has_ended_ = briefing.use() == Briefing::Use::Look && has_catalog_;
    if (!has_ended_) tap.start(catalog->text, tap_state_);
  }

  Stream& stream_of(std::string_view name, Briefing& briefing) {
    if (const auto found = streams_.find(name); found != streams_.end()) return found->second;
    if (name.empty()) throw Malformed{"it names no stream"};
    const TableName table{"", std::string(name)};
    Stream::Start start{.name = table,
                        .version = versions_.value(table.name, ""),
                        .is_new = std::ranges::count(briefing.fed_tables(), table) == 0,
                        .is_taken = briefing.takes({.name = table}),
                        .named_key = briefing.options_of(table).key};
    return streams_.try_emplace(table.name, std::move(start), file_).first->second;
  }

  void read_piece(Briefing& briefing) {
    const Stopwatch watch;
    size_t bytes = 0;
    try {
      while (const std::optional<std::string_view> line = tap_->next_line()) {
        bytes += line->size();
        if (take(trimmed(*line), briefing) && comes_in_pieces_ &&
            (bytes > kBytesPerPiece || watch.seconds() > kSecondsPerPiece))
          return;
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Failed || !comes_in_pieces_ || !has_progress_) throw;
      failure_ = error;
    }
    has_ended_ = true;
    if (!failure_) marked_state_ = tap_state_;
    for (auto& [name, stream] : streams_)
      failure_ ? stream.go_back_to_mark() : stream.end(briefing.use() != Briefing::Use::Feed);
  }

  Message parse(std::string_view line) {
    Message message;
    json::document& document = line_reader_.open(line);
    for (auto member : or_malformed(document.get_object())) {
      const std::string_view name = or_malformed(member.unescaped_key());
      json::value value = or_malformed(member.value());
      if (name == "type" || name == "stream") {
        (name == "type" ? message.type : message.stream) = or_malformed(value.get_string());
      } else if (name == "record" || name == "value" || name == "version") {
        const std::string_view text = trimmed(or_malformed(simdjson::to_json_string(value)));
        (name == "version" ? message.version : message.body) = text == "null" ? "" : text;
      }
    }
    if (document.current_location().error() != simdjson::OUT_OF_BOUNDS) throw Malformed{"something follows the object"};
    if (message.type.empty()) throw Malformed{"it has no type"};
    return message;
  }

  // Gives whether it is a state up to which all can be committed.
  bool take(std::string_view line, Briefing& briefing) {
    if (line.empty()) return false;
    try {
      const Message message = parse(line);
      const std::string type = lowercase(message.type);
      if (type == "record") {
        stream_of(message.stream, briefing).add(message.body, message.version, record_reader_);
      } else if (type == "schema") {
        stream_of(message.stream, briefing).take_schema(parse_json(line));
      } else if (type == "activate_version") {
        if (message.version.empty()) throw Malformed{"it has no version"};
        stream_of(message.stream, briefing).activate(message.version);
      } else if (type == "batch") {
        throw Malformed{"BATCH is not supported, so take batch_config out of its config"};
      } else if (type != "state" && !message.stream.empty() && !message.body.empty()) {
        throw Malformed{"it has a stream's record under an unknown type"};
      }
      return type == "state" && take_state(message.body);
    } catch (const Malformed& malformed) {
      tap_->blame(
          fmt::format("it printed a line that is no message, since {}: {}", malformed.cause, tap_->quoted(line)));
    } catch (const Json::exception&) {
      tap_->blame("it printed a SCHEMA that is none: " + tap_->quoted(line));
    }
  }

  bool take_state(std::string_view state) {
    tap_->check_state(state);
    tap_state_ = state;
    if (std::ranges::any_of(streams_, [](const auto& entry) { return entry.second.is_open(); })) return false;
    marked_state_ = tap_state_;
    for (auto& entry : streams_) entry.second.mark();
    return has_progress_ = true;
  }

  std::string encode_state() {
    for (const auto& [name, stream] : streams_) {
      if (!stream.version().empty()) versions_[name] = stream.version();
    }
    return json_text({{"tap", marked_state_}, {"versions", versions_}, {"of", tap_->fingerprint()}});
  }

  Address address_;
  Cancellation& cancellation_;
  std::unique_ptr<Tap> tap_;
  records::JsonReader line_reader_;
  records::JsonReader record_reader_;
  records::RecordSpool::SharedFile file_ = std::make_shared<std::optional<FrameFile>>();
  std::map<std::string, Stream, std::less<>> streams_;
  std::set<TableName> replaced_;  // by the last piece
  Json versions_;
  std::string committed_;
  std::string tap_state_;  // as it wrote it
  std::string marked_state_;
  bool has_catalog_ = false;
  bool comes_in_pieces_ = false;
  bool has_progress_ = false;
  bool has_ended_ = false;
  std::optional<Error> failure_;  // for when what came before it is safe
};

}  // namespace

std::unique_ptr<Source> open_source(const Address& address, Cancellation& cancellation) {
  return std::make_unique<SingerSource>(address, cancellation);
}

}  // namespace syncline::singer
