#include "sync/family_sync.h"

#include <fmt/format.h>

#include <deque>
#include <utility>

#include "base/clock.h"
#include "sync/orphans.h"
#include "sync/row_mapper.h"
#include "sync/scan.h"
#include "sync/widening.h"

namespace syncline {
namespace {

class FamilySync {
 public:
  FamilySync(const Context& context, std::span<Task* const> tasks, const std::vector<Reference>& references)
      : context_(context),
        tasks_(tasks),
        references_(references),
        source_(context.sources.acquire()),
        target_(context.targets.acquire()) {}

  void run() {
    try {
      context_.cancellation.check();
      for (Task* task : tasks_) {
        current_ = task;
        if (has_undeclared_columns(task->plan)) widen();
      }
      while (!try_once()) widen();
    } catch (...) {
      const Error error = current_error();
      const bool own =
          error.kind() == ErrorKind::Failed || error.kind() == ErrorKind::Held || error.kind() == ErrorKind::Usage;
      const std::string waits =
          fmt::format("not changed, since foreign keys tie it to {}", current_->plan.source.name.display());
      for (Task* task : tasks_) task->report->error = task == current_ || !own ? error : Error(error.kind(), waits);
    }
    current_->report->seconds += watch_.seconds();
  }

 private:
  void turn_to(Task* task) {
    current_->report->seconds += std::exchange(watch_, {}).seconds();
    current_ = task;
  }

  void widen() {
    context_.observer.started(current_->plan.source, "checking values", 0);
    widen_for_values(current_->plan, *source_, target_->schema(), context_.batch_bytes());
  }

  // False if a table must be widened first.
  bool try_once() {
    std::deque<TableTarget> tables;
    for (Task* task : tasks_) {
      turn_to(task);
      for (const std::string& note : task->plan.notes) task->report->note(note);
      tables.emplace_back(context_, *target_, task->plan, *task->report);
    }
    const bool tied = !references_.empty() && !context_.options.dry_run;
    if (tied) join(tables);
    try {
      for (size_t i = 0; i < tables.size(); ++i) {
        turn_to(tasks_[i]);
        scan_table(context_, source_, tables[i], tasks_.size() == 1);
      }
    } catch (const NeedsWidening&) {
      return false;
    }
    if (tied) commit(tables);
    return true;
  }

  [[nodiscard]] Ties ties_of(const TablePlan& plan) {
    Ties ties{.suspend = [this] {
      if (std::exchange(suspended_, true)) return false;
      target_->references().suspend(references_);
      return true;
    }};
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
    suspended_ = !target_->references().enforced();
    for (size_t i = 0; i < tables.size(); ++i) {
      turn_to(tasks_[i]);
      TablePlan& plan = current_->plan;
      if (plan.rebuild && traits.alters_tables) {
        throw Error(ErrorKind::Failed, "it must be rebuilt, but has a foreign key that Syncline did not make",
                    "Drop that key in the target, run the command again, and add the key again.");
      }
      if (!traits.transactional && !plan.changes.empty()) {  // they would end the shared transaction
        tables[i].begin();
        tables[i].commit();
      }
    }
    for (size_t i = 0; i < tables.size(); ++i) tables[i].join(ties_of(tasks_[i]->plan));
  }

  void commit(std::deque<TableTarget>& tables) {
    if (std::ranges::none_of(tables, &TableTarget::is_open)) return;
    if (suspended_) {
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

}  // namespace

void sync_family(const Context& context, std::span<Task* const> tasks, const std::vector<Reference>& references) {
  FamilySync(context, tasks, references).run();
}

}  // namespace syncline
