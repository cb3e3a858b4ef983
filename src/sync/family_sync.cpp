#include "sync/family_sync.h"

#include <fmt/format.h>

#include <deque>
#include <ranges>
#include <utility>

#include <future>
#include <thread>
#include "base/clock.h"
#include "sync/changed_rows.h"
#include "sync/orphans.h"
#include "sync/table_sync.h"
#include "sync/widening.h"

namespace syncline {
namespace {

std::unique_ptr<TableSync> sync_for(const TableSync::Parts& parts) {
  switch (parts.task.plan.capture.mode) {
    case Capture::Scan: return sync_by_scan(parts);
    case Capture::Trigger: return sync_by_trigger(parts);
    case Capture::Log: return sync_by_log(parts);
    case Capture::Incremental: return sync_by_increment(parts);
    default: return sync_by_cursor(parts);
  }
}

bool is_incremental(const TablePlan& plan) { return plan.capture.mode == Capture::Incremental; }

class FamilySync {
 public:
  FamilySync(const Context& context, std::span<Task* const> tasks, const std::vector<Reference>& references)
      : context_(context),
        tasks_(tasks),
        references_(references),
        source_(context.sources.acquire()),
        target_(context.targets.acquire()) {}

  // Gives the table that failed, if the cause is its own.
  Task* run() {
    Task* culprit = nullptr;
    try {
      context_.cancellation.check();
      for (Task* task : tasks_) {
        current_ = task;
        if (has_undeclared_columns(task->plan)) widen();
      }
      while (!try_once()) {
      }
    } catch (...) {
      const Error error = current_error();
      target_->rollback();
      if (error.kind() == ErrorKind::Failed || error.kind() == ErrorKind::Held || error.kind() == ErrorKind::Usage)
        culprit = current_;
      for (Task* task : tasks_) {
        if (culprit == nullptr || task == culprit) task->report->error = error;
      }
    }
    if (source_ && source_->feed() != nullptr) source_->feed()->let_go();
    current_->report->seconds += watch_.seconds();
    return culprit;
  }

 private:
  using Syncs = std::vector<std::unique_ptr<TableSync>>;

  void turn_to(Task* task) {
    current_->report->seconds += std::exchange(watch_, {}).seconds();
    current_ = task;
  }

  void widen() {
    context_.observer.started(current_->plan.source, "checking values", 0);
    widen_for_values(current_->plan, *source_, target_->schema(), context_.batch_bytes());
  }

  // False if it must start again, with a plan that has changed.
  bool try_once() {
    try {
      sync_all();
      return true;
    } catch (const NeedsWidening&) {
      if (source_->feed() != nullptr) source_->feed()->let_go();
      target_->rollback();
      widen();
    } catch (const NeedsComparison& need) {
      if (source_->feed() != nullptr) source_->feed()->let_go();
      target_->rollback();
      current_->plan.capture.doubt = need.what();
    }
    return false;
  }

  void sync_all() {
    std::deque<TableTarget> tables;
    for (Task* task : tasks_) {
      turn_to(task);
      for (const std::string& note : task->plan.notes) task->report->note(note);
      tables.emplace_back(context_, *target_, task->plan, *task->report, std::exchange(task->standing, {}));
    }
    const bool tied =
        (!references_.empty() || tasks_.size() > 1 || is_incremental(current_->plan)) && !context_.options.dry_run;
    if (tied) join(tables);
    Syncs syncs;
    for (size_t i = 0; i < tables.size(); ++i) {
      turn_to(tasks_[i]);
      syncs.push_back(sync_for({context_, source_, tables[i], *tasks_[i], tasks_.size() == 1}));
    }
    constexpr int kMostPasses = 6;
    for (int passes = 1; !pass(syncs) && passes < kMostPasses && !context_.options.dry_run;) ++passes;
    each([&](size_t i) { syncs[i]->finish(); });
    if (tied) commit(tables);
    for (size_t i = 0; i < tables.size(); ++i) {
      tasks_[i]->tracking = tables[i].state().tracking;
      tasks_[i]->plan.capture.doubt.clear();
    }
  }

  template <class Step>
  void each(Step step) {
    for (size_t i = 0; i < tasks_.size(); ++i) {
      turn_to(tasks_[i]);
      step(i);
    }
  }

  // False if the source's writers could not be held off for all its changes. Then another pass takes what has come
  // since, which is less.
  bool pass(const Syncs& syncs) {
    constexpr std::uint64_t kMostHeldChanges = 5000;
    const auto has_history = [](const Task* task) { return task->plan.capture.mode == Capture::Trigger; };
    ChangeFeed* feed = std::ranges::any_of(tasks_, has_history) ? source_->feed() : nullptr;
    if (feed != nullptr) feed->hold();
    std::uint64_t changes = 0;
    each([&](size_t i) { changes += syncs[i]->look(); });
    const bool slow = changes > (context_.options.max_rate > 0 ? context_.options.max_rate / 20 : kMostHeldChanges);
    const bool loosened = feed != nullptr && (slow || changes > kMostHeldChanges) && feed->let_go();
    Spool spool(ChangedRows::kPartitions * tasks_.size(), context_.compare_bytes() / 2);
    if (changes > kMostHeldChanges && tasks_.size() > 1) {
      gather_ahead_and_write(syncs, spool);
    } else {
      each([&](size_t i) { syncs[i]->gather(spool, ChangedRows::kPartitions * i); });
      if (feed != nullptr) feed->let_go();
      each([&](size_t i) { syncs[i]->write(); });
    }
    for (size_t i = tasks_.size(); i-- > 0;) {
      turn_to(tasks_[i]);
      syncs[i]->erase();
    }
    return !loosened;
  }

  // The source works on later tables while the target takes the earlier.
  void gather_ahead_and_write(const Syncs& syncs, Spool& spool) {
    std::vector<std::packaged_task<void()>> steps;
    std::vector<std::shared_future<void>> ends;
    for (size_t i = 0; i < syncs.size(); ++i) {
      steps.emplace_back([&, i] { syncs[i]->gather(spool, ChangedRows::kPartitions * i); });
      ends.emplace_back(steps.back().get_future());
    }
    const std::jthread gatherer([&](const std::stop_token& stop) {
      for (size_t i = 0; i < steps.size() && !stop.stop_requested(); ++i) steps[i]();
    });
    each([&](size_t i) {
      ends[i].get();
      if (!syncs[i]->has_gathered_all()) ends.back().wait();
      syncs[i]->write();
    });
  }

  [[nodiscard]] Ties ties_of(const TablePlan& plan) {
    Ties ties{.suspend =
                  [this] {
                    if (references_.empty() || std::exchange(suspended_, true)) return false;
                    target_->references().suspend(references_);
                    return true;
                  },
              .references = references_};
    for (const Reference& reference : references_) {
      if (reference.key.parent != plan.target.name) continue;
      ties.is_parent = true;
      ties.is_parent_by_values =
          ties.is_parent_by_values || reference.key.parent_columns != plan.record.target_names(plan.record.key);
    }
    return ties;
  }

  void join(std::deque<TableTarget>& tables) {
    const SchemaTraits traits = target_->schema().traits();
    suspended_ = false;
    each([&](size_t i) {
      const TablePlan& plan = current_->plan;
      if (is_incremental(plan) && tables[i].has_pending_work()) {  // its rows are looked up by its indexes
        tables[i].complete({});
        tables[i].state().loaded = true;
        tables[i].commit();
      }
      if (plan.rebuild && traits.alters_tables) {
        throw Error(ErrorKind::Failed, "it must be rebuilt, but has a foreign key that Syncline did not make",
                    "Drop that key in the target, run the command again, and add the key again.");
      }
      if (!traits.transactional && !plan.changes.empty()) {  // they would end the shared transaction
        tables[i].begin();
        tables[i].commit();
      }
    });
    for (size_t i = 0; i < tables.size(); ++i) tables[i].join(ties_of(tasks_[i]->plan));
  }

  void commit(std::deque<TableTarget>& tables) {
    const bool has_saved = is_incremental(current_->plan) && context_.save_bookmark(*target_, *source_);
    if (!has_saved && std::ranges::none_of(tables, &TableTarget::is_open)) return;
    // Rows that are written by key have been checked by key.
    const bool unchecked = !target_->references().enforced() && std::ranges::any_of(tables, &TableTarget::is_swept);
    if (suspended_ || unchecked) {
      remove_orphans(context_, tables, references_);
      target_->references().resume();
    }
    for (TableTarget& table : tables) table.prepare();
    target_->commit();
    for (TableTarget& table : tables) {
      table.committed();
      table.join({});
    }
    for (TableTarget& table : tables) {
      if (table.plan().late_changes.empty()) continue;
      table.complete({});
      table.commit();
    }
  }

  const Context& context_;
  std::span<Task* const> tasks_;
  const std::vector<Reference>& references_;
  Pool<Source>::Lease source_;
  Pool<Target>::Lease target_;
  Task* current_ = tasks_[0];
  Stopwatch watch_;
  bool suspended_ = false;
};

bool are_tied(const TablePlan& a, const TablePlan& b, const std::vector<Reference>& references) {
  const auto refers = [&](const TablePlan& child, const TablePlan& parent) {
    return std::ranges::count(child.source.foreign_keys, parent.source.name, &ForeignKey::parent) > 0 ||
           std::ranges::any_of(references, [&](const Reference& reference) {
             return reference.child == child.target.name && reference.key.parent == parent.target.name;
           });
  };
  return is_incremental(a) || refers(a, b) || refers(b, a);
}

}  // namespace

void sync_family(const Context& context, std::vector<Task*> tasks, std::vector<Reference> references) {
  while (!tasks.empty()) {
    const Task* culprit = FamilySync(context, tasks, references).run();
    if (culprit == nullptr) return;
    const Error waits(culprit->report->error.value_or(Error(ErrorKind::Failed, "")).kind(),
                      fmt::format("not changed, since {} it to {}",
                                  is_incremental(culprit->plan) ? "one read ties" : "foreign keys tie",
                                  culprit->plan.source.name.display()));
    for (std::vector<const Task*> failed = {culprit}; !failed.empty();) {
      const TablePlan& plan = failed.back()->plan;
      failed.pop_back();
      for (Task* task : tasks) {
        if (task->report->error || !are_tied(plan, task->plan, references)) continue;
        task->report->error = waits;
        failed.push_back(task);
      }
      std::erase_if(references, [&](const Reference& reference) {
        return reference.child == plan.target.name || reference.key.parent == plan.target.name;
      });
    }
    std::erase_if(tasks, [](const Task* task) { return task->report->error.has_value(); });
  }
}

}  // namespace syncline
