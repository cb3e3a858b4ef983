#include "sync/work.h"

#include <atomic>

#include "base/thread_group.h"
#include "sync/family_sync.h"
#include "sync/foreign_keys.h"
#include "sync/verify.h"

namespace syncline {
namespace {

constexpr std::uint64_t kSmallRows = 10'000;

std::vector<Family> families_of(std::span<Task* const> tasks, const std::vector<Reference>& references) {
  std::vector<TablePlan*> plans;
  plans.reserve(tasks.size());
  for (Task* task : tasks) plans.push_back(&task->plan);
  return find_families(plans, references);
}

// A first load commits in steps, and a rebuild may not fit into a shared transaction.
void merge_followers(std::vector<Family>& families, std::span<Task* const> tasks) {
  const bool all =
      std::ranges::all_of(tasks, [](const Task* t) { return t->plan.capture.mode == Capture::Incremental; });
  const auto follows = [&](size_t member) {
    const Capture mode = tasks[member]->plan.capture.mode;
    return (mode == Capture::Trigger || mode == Capture::Log) && tasks[member]->tracking.mode == mode;
  };
  const auto apart = [&](size_t member) { return tasks[member]->plan.rebuild || !tasks[member]->plan.before; };
  Family merged;
  std::erase_if(families, [&](const Family& family) {
    if (!all && (std::ranges::none_of(family.members, follows) || std::ranges::any_of(family.members, apart)))
      return false;
    merged.members.insert(merged.members.end(), family.members.begin(), family.members.end());
    merged.references.insert(merged.references.end(), family.references.begin(), family.references.end());
    return true;
  });
  if (!merged.members.empty()) families.push_back(std::move(merged));
}

// A table's turn would start with two round trips.
void read_ahead(const Context& context, std::span<Task* const> tasks) {
  constexpr size_t kMostTables = 200;
  const Pool<Target>::Lease target = context.targets.acquire();
  if (!target->concurrent()) return;
  for (size_t first = 0; first < tasks.size(); first += kMostTables) {
    const auto some = tasks.subspan(first, std::min(kMostTables, tasks.size() - first));
    std::map<std::string, TableName> names;
    for (const Task* task : some) {
      const TablePlan& plan = task->plan;
      if (plan.epoch != 0 && plan.before && plan.existing && !plan.is_shared)
        names[plan.record.id()] = plan.existing->name;
    }
    if (names.empty()) continue;
    try {
      std::map<std::string, Standing> standings = target->store().standings(names);
      for (Task* task : some) {
        if (auto found = standings.extract(task->plan.record.id())) task->standing = std::move(found.mapped());
      }
    } catch (const Error&) {
      return;  // each table meets it again, if it is its own
    }
  }
}

}  // namespace

void work_on(const Context& context, std::span<Task* const> tasks, const std::vector<Reference>& references) {
  const bool verifies = context.purpose == Purpose::Verify;
  std::vector<Family> families = families_of(tasks, verifies ? std::vector<Reference>() : references);
  merge_followers(families, tasks);
  const auto rows_of = [&](const Family& family) {
    std::uint64_t rows = 0;
    for (const size_t member : family.members) rows += tasks[member]->plan.source.estimated_rows;
    return rows;
  };
  // Small tables first: when the largest comes, every connection is free to help with it.
  std::ranges::sort(families, {}, [&](const Family& family) { return std::pair(rows_of(family), family.members[0]); });
  std::uint64_t rows = 0;
  for (const Family& family : families) rows += rows_of(family);
  context.observer.planned(tasks.size(), rows);

  // A target with one writer spends more on the commit of a small table than on its rows.
  const auto is_small = [&](const Family& family) { return rows_of(family) < kSmallRows; };
  const size_t small = std::ranges::count_if(families, is_small);
  const size_t gathered = context.workers == 1 && small >= 8 ? small : 0;
  std::vector<Task*> quick;  // their turn comes soon, and their checkpoints are small
  for (Task* task : tasks) task->standing.reset();
  for (const Family& family : families) {
    for (const size_t member : family.members) {
      if (is_small(family) || (!tasks[member]->thorough && tasks[member]->plan.capture.mode != Capture::Scan))
        quick.push_back(tasks[member]);
    }
  }
  if (!verifies) read_ahead(context, quick);
  if (gathered > 0) context.targets.acquire()->gather_commits(true);

  std::atomic<size_t> next = 0;
  const auto take_families = [&] {
    for (size_t i = next++; i < families.size(); i = next++) {
      std::vector<Task*> members;
      for (const size_t member : families[i].members) members.push_back(tasks[member]);
      if (verifies) {
        verify_table(context, members[0]->plan, *members[0]->report);
      } else {
        sync_family(context, members, families[i].references);
      }
      if (i + 1 == gathered) context.targets.acquire()->gather_commits(false);
      for (const Task* task : members) context.observer.finished(*task->report);
    }
  };
  ThreadGroup threads([] {});
  for (size_t i = 1; i < std::min(context.workers, families.size()); ++i) threads.start(take_families);
  threads.run(take_families);
  threads.join();
}

std::vector<Task*> with_relatives(std::span<Task* const> tasks, const std::vector<Reference>& references,
                                  const std::function<bool(Task&)>& chosen) {
  std::vector<bool> taken;
  for (Task* task : tasks) taken.push_back(chosen(*task));
  std::vector<Task*> all;
  if (std::ranges::count(taken, true) == 0) return all;
  for (const Family& family : families_of(tasks, references)) {
    if (std::ranges::none_of(family.members, [&](size_t member) { return taken[member]; })) continue;
    for (const size_t member : family.members) all.push_back(tasks[member]);
  }
  return all;
}

}  // namespace syncline
