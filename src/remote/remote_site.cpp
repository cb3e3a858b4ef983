#include "remote/remote_site.h"

#include <fmt/core.h>
#include "data/secret_box.h"
#include "remote/spelling.h"

namespace syncline::remote {
namespace {

using nlohmann::json;

constexpr double kPatienceSeconds = 30;

// The publisher stores what these say.
void check_mark(const Mark& mark) {
  if (mark.serial < 0 || mark.serial > INT64_MAX / 2 || mark.token.size() > 64)
    throw Error(ErrorKind::Failed, "the site sent a malformed mark");
}

void cut_short(std::string& text) { text.resize(std::min<size_t>(text.size(), 2000)); }

std::vector<std::string> cut_short(std::vector<std::string> notes) {
  notes.resize(std::min<size_t>(notes.size(), 1000));
  for (std::string& note : notes) cut_short(note);
  return notes;
}

class RemoteSite final : public Site {
 public:
  RemoteSite(std::shared_ptr<Line> line, bool may_be_new, Cancellation& cancellation)
      : line_(std::move(line)), cancellation_(cancellation) {
    patience_seconds_ = 3;  // the cycle has its own attempts for this
    session_ = call<std::string>("open", {{"protocol", kProtocol}, {"may_be_new", may_be_new}});
    patience_seconds_ = kPatienceSeconds;
  }

  // So that the site lets go of its database.
  ~RemoteSite() override {
    try {
      if (!is_lost_) line_->exchange(Envelope{.head = head_of("close", {})}.bytes(), 1, cancellation_);
    } catch (const std::exception&) {
      return;  // the next session ends this one
    }
  }
  RemoteSite(const RemoteSite&) = delete;
  RemoteSite& operator=(const RemoteSite&) = delete;

  SiteStatus status() override {
    auto status = call<SiteStatus>("status");
    for (const Mark& mark : {status.applied, status.acknowledged}) check_mark(mark);
    std::ranges::for_each(status.unsent, check_mark);
    cut_short(status.name);
    cut_short(status.service_lock);
    return status;
  }

  std::vector<std::string> define(const SiteDefinition& definition) override {
    for (const PublishedTable& each : definition.tables) waiting_.pieces.push_back({each.table.name, each.sample});
    return cut_short(call<std::vector<std::string>>("define", definition));
  }

  Collected collect(const Collection& collection) override {
    auto collected = call<Collected>("collect", collection);
    std::ranges::for_each(collected.unsent, check_mark);
    return collected;
  }

  std::uint64_t count_unsent() override { return call<std::uint64_t>("count_unsent"); }

  std::optional<std::vector<JournalPart>> journal(std::int64_t batch_serial, std::int64_t export_serial) override {
    return call<std::optional<std::vector<JournalPart>>>("journal", json::array({batch_serial, export_serial}));
  }

  void fetch(const JournalPart& part, const std::function<void(const Piece&)>& take) override {
    std::vector<Piece> page;
    for (bool has_more = call<bool>("fetch", part, &page);; has_more = call<bool>("fetch_more", {}, &page)) {
      for (const Piece& piece : page) take(piece);
      if (!has_more) return;
    }
  }

  void acknowledge(const Mark& batch) override { call<json>("acknowledge", batch); }

  // Small pieces go with the next call, which spares a round trip for each table.
  Counts stage(const Mark& export_mark, size_t index, const Piece& piece, bool counted) override {
    stagings_.push_back({export_mark, index, counted});
    waiting_.pieces.push_back(piece);
    waiting_bytes_ += piece.items.size();
    return counted || waiting_bytes_ >= kPageBytes ? call<Counts>("stage") : Counts();
  }

  Applied commit(const Offer& offer) override {
    auto applied = call<Applied>("commit", offer);
    applied.notes = cut_short(std::move(applied.notes));
    return applied;
  }

  void lock(const std::string& reason) override { call<json>("lock", reason); }
  void leave() override { call<json>("leave"); }

 private:
  json head_of(const char* method, const json& argument) {
    return {{"opening", opening_}, {"session", session_},  {"serial", ++serial_},
            {"method", method},    {"argument", argument}, {"stagings", std::exchange(stagings_, {})}};
  }

  template <class Result>
  Result call(const char* method, const json& argument = {}, std::vector<Piece>* pieces = nullptr) {
    Envelope request = std::exchange(waiting_, {});
    waiting_bytes_ = 0;
    request.head = head_of(method, argument);
    try {
      Envelope reply = deliver(request);
      request = {.head = {{"opening", opening_}, {"session", session_}, {"serial", serial_}, {"method", "wait"}}};
      while (reply.head.contains("pending")) reply = deliver(request);
      check_reply(reply);
      if (pieces != nullptr) *pieces = std::move(reply.pieces);
      return reply.head.at("result").get<Result>();
    } catch (const json::exception&) {
      throw Error(ErrorKind::Failed, fmt::format("the site's answer to {} is malformed", method));
    }
  }

  Envelope deliver(const Envelope& request) {
    const std::string bytes = request.bytes();
    is_lost_ = true;
    const std::string reply = line_->exchange(bytes, patience_seconds_, cancellation_);
    is_lost_ = false;
    return Envelope::from(reply);
  }

  std::shared_ptr<Line> line_;
  Cancellation& cancellation_;
  double patience_seconds_ = 0;
  std::string opening_ = random_hex(8);
  std::string session_;  // the site chooses it, so a copy of the site that dials too cannot take part
  std::int64_t serial_ = 0;
  bool is_lost_ = false;
  Envelope waiting_;
  std::vector<Staging> stagings_;
  size_t waiting_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Site> open_site(std::shared_ptr<Line> line, bool may_be_new, Cancellation& cancellation) {
  return std::make_unique<RemoteSite>(std::move(line), may_be_new, cancellation);
}

}  // namespace syncline::remote
