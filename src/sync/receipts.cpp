#include "sync/receipts.h"

#include <fmt/format.h>

#include <map>
#include <random>

#include "base/crash_point.h"
#include "data/row_codec.h"
#include "data/temporal.h"

namespace syncline {

constexpr std::string_view kLapsed = "lapsed";

std::string new_receipt(const std::string& position) {
  static thread_local std::mt19937_64 random(std::random_device{}() + static_cast<std::uint64_t>(temporal::now()));
  return fmt::format("{}#{:016x}", position, random());
}

std::string position_of(const std::string& receipt) { return receipt.substr(0, receipt.find('#')); }

bool Receipts::has_lapsed(const Reader& reader) { return reader.receipt == kLapsed; }

Reader Receipts::reader_for(const TablePlan& plan, std::string receipt) const {
  return {.id = fmt::format("{:016x}{}", hash_64(target_.database), plan.record.id()),
          .tag = plan.watch().tag(),
          .table = plan.source.name,
          .target_address = target_.address,
          .target_database = target_.database,
          .receipt = std::move(receipt),
          .expires = temporal::now() + plan.options.retention_seconds * temporal::kMicrosPerSecond};
}

bool Receipts::read(std::span<Task* const> tasks) {
  readers_ = feed_.readers();
  std::ranges::sort(readers_, {}, &Reader::id);
  bool complete = true;
  for (Task* task : tasks) {
    if (task->plan.capture.mode != Capture::Trigger) continue;
    const Reader wanted = reader_for(task->plan, "");
    const auto found = std::ranges::lower_bound(readers_, wanted.id, {}, &Reader::id);
    const bool known =
        found != readers_.end() && found->id == wanted.id && found->tag == wanted.tag && !has_lapsed(*found);
    task->receipt = known ? found->receipt : "";
    complete = complete && known;
  }
  return complete;
}

void Receipts::hand_in(std::span<Task* const> tasks, bool all) {
  std::vector<ChangeFeed::Renewal> renewals;
  std::set<Tag> tags;
  for (const Task* task : tasks) {
    if (task->plan.capture.mode != Capture::Trigger || task->receipt.empty()) continue;
    // A table that failed keeps its place, and only shows that it is still wanted.
    const bool moved = !task->report->error && task->tracking.mode == Capture::Trigger &&
                       task->tracking.position != task->receipt && task->tracking.former_receipt == task->receipt;
    if (!moved && !all) continue;
    renewals.push_back({reader_for(task->plan, moved ? task->tracking.position : task->receipt), task->receipt});
    tags.insert(renewals.back().reader.tag);
  }
  if (renewals.empty()) return;
  crash_point("before-receipt");
  feed_.renew(renewals);
  for (Task* task : tasks) {
    if (!task->report->error && task->tracking.former_receipt == task->receipt) task->receipt = task->tracking.position;
  }
  crash_point("before-purge");
  purge_history(feed_, tags, all);
}

void purge_history(ChangeFeed& feed, const std::set<Tag>& tags, bool all) {
  std::vector<ChangeFeed::Renewal> lapses;
  const std::int64_t now = temporal::now();
  std::vector<Reader> readers = feed.readers();
  for (const Reader& reader : readers) {
    if (reader.expires >= now || Receipts::has_lapsed(reader)) continue;
    lapses.push_back({reader, reader.receipt});
    lapses.back().reader.receipt = kLapsed;
  }
  if (!lapses.empty()) {
    feed.renew(lapses);
    readers = feed.readers();
  }
  std::map<Tag, std::vector<std::string>> positions;
  for (const Reader& reader : readers) {
    std::vector<std::string>& of_tag = positions[reader.tag];
    if (!Receipts::has_lapsed(reader)) of_tag.push_back(position_of(reader.receipt));
  }
  std::vector<ChangeFeed::Purge> purges;
  for (auto& [tag, held] : positions) {
    if (tags.contains(tag) || (all && held.empty())) purges.push_back({tag, std::move(held)});
  }
  feed.purge(purges);
}

}  // namespace syncline
