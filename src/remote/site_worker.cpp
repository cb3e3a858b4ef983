#include "remote/site_worker.h"

#include <deque>

#include "base/frame_file.h"
#include "data/secret_box.h"
#include "publish/database_site.h"
#include "publish/watcher.h"
#include "remote/spelling.h"
#include "sync/silence.h"

namespace syncline::remote {
namespace {

using nlohmann::json;

constexpr size_t kMemoryBytes = size_t{32} << 20U;

// The publisher starts its cycle again.
Error lost_session() { return {ErrorKind::Transient, "the site has started afresh", "", redefined_error().code()}; }

Envelope result(json value) { return {.head = {{"result", std::move(value)}}}; }

}  // namespace

struct SiteWorker::Session {
  std::string opening;
  std::string id = random_hex(8);
  Cancellation cancellation;
  Silence silence;
  Environment environment;
  std::unique_ptr<Site> site;
  // What a fetch has yet to send.
  std::optional<FrameFile> spool;
  std::deque<std::pair<TableName, std::uint64_t>> spooled;

  Session(std::string opened_by, const Registry& drivers)
      : opening(std::move(opened_by)), environment{drivers, cancellation, silence} {}

  Envelope open(const Address& database, const json& argument) {
    if (argument.at("protocol") != kProtocol)
      throw Error(ErrorKind::Usage, "the site runs another release of Syncline", "Run the same one at both ends.");
    site = open_database_site(database, argument.at("may_be_new"), environment, kMemoryBytes);
    return result(id);
  }

  Envelope fetch(const JournalPart& part) {
    Envelope first;
    size_t bytes = 0;
    spool.reset();
    spooled.clear();
    site->fetch(part, [&](const Piece& piece) {
      if (bytes < kPageBytes) {
        bytes += first.pieces.emplace_back(piece).items.size();
        return;
      }
      spooled.emplace_back(piece.table, (spool ? *spool : spool.emplace()).add(piece.items));
    });
    first.head["result"] = !spooled.empty();
    return first;
  }

  Envelope fetch_more() {
    Envelope page;
    for (size_t bytes = 0; bytes < kPageBytes && spool && !spooled.empty(); spooled.pop_front()) {
      page.pieces.push_back({spooled.front().first, spool->read(spooled.front().second)});
      bytes += page.pieces.back().items.size();
    }
    if (spooled.empty()) spool.reset();
    page.head["result"] = !spooled.empty();
    return page;
  }

  Envelope carry_out(Envelope call) {
    if (!site) throw lost_session();
    const std::string method = call.head.at("method");
    const json& argument = call.head.at("argument");
    Counts staged;
    size_t piece = 0;
    for (const Staging& each : call.head.at("stagings").get<std::vector<Staging>>())
      staged += site->stage(each.mark, each.index, call.pieces.at(piece++), each.counted);
    if (method == "stage") return result(staged);
    if (method == "status") return result(site->status());
    if (method == "collect") return result(site->collect(argument));
    if (method == "count_unsent") return result(site->count_unsent());
    if (method == "journal") return result(site->journal(argument.at(0), argument.at(1)));
    if (method == "fetch") return fetch(argument);
    if (method == "fetch_more") return fetch_more();
    if (method == "commit") return result(site->commit(argument));
    if (method == "define") {
      SiteDefinition definition = argument;
      for (PublishedTable& table : definition.tables) table.sample = std::move(call.pieces.at(piece++).items);
      return result(site->define(definition));
    }
    if (method == "acknowledge") site->acknowledge(argument);
    if (method == "lock") site->lock(argument);
    if (method == "leave") site->leave();
    if (method == "close") site.reset();
    return result({});
  }
};

std::shared_future<std::string> SiteWorker::take(Envelope call) {
  const std::string opening = call.head.at("opening");
  const std::int64_t serial = call.head.at("serial");
  const bool opens = call.head.at("method") == "open";
  const std::lock_guard lock(mutex_);
  if (is_stopped_) throw Error(ErrorKind::Cancelled, "");
  since_call_.emplace();
  const bool is_present = session_ && session_->opening == opening;
  if (is_present && serial == serial_) return reply_;
  if (!opens && (!is_present || call.head.at("session") != session_->id || serial != serial_ + 1)) throw lost_session();
  if (opens && is_present) throw lost_session();  // a late copy
  std::shared_ptr<Session> former;
  if (opens) former = std::exchange(session_, std::make_shared<Session>(opening, drivers_));
  const auto promise = std::make_shared<std::promise<std::string>>();
  if (former) former->cancellation.request();
  // Each call waits for the one before, so one thread at a time uses the database.
  const bool has_started = threads_.start(
      [this, promise, opens, former, session = session_, earlier = reply_, call = std::move(call)]() mutable {
        if (earlier.valid()) earlier.wait();
        if (former) former->site.reset();
        try {
          promise->set_value(
              (opens ? session->open(database_, call.head.at("argument")) : session->carry_out(std::move(call)))
                  .bytes());
        } catch (...) {
          session->site.reset();
          promise->set_value(reply_with(current_error()).bytes());
        }
      },
      64);
  if (!has_started) throw Error(ErrorKind::Transient, "the site's database does not answer");
  serial_ = serial;
  return reply_ = promise->get_future().share();
}

std::string SiteWorker::reply_to(std::string_view call) {
  try {
    const std::shared_future<std::string> reply = take(Envelope::from(call));
    if (reply.wait_for(std::chrono::seconds(2)) == std::future_status::ready) return reply.get();
    return Envelope{.head = {{"pending", true}}}.bytes();
  } catch (...) {
    return reply_with(current_error()).bytes();
  }
}

void SiteWorker::stop() {
  const std::lock_guard lock(mutex_);
  is_stopped_ = true;
  if (session_) session_->cancellation.request();
}

std::optional<double> SiteWorker::seconds_since_call() const {
  const std::lock_guard lock(mutex_);
  return since_call_ ? std::optional(since_call_->seconds()) : std::nullopt;
}

}  // namespace syncline::remote
