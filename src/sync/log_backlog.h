#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "compare/spool.h"
#include "connector/change_log.h"
#include "sync/context.h"
#include "sync/task.h"

namespace syncline {

// What the source's log has for the tables under `log`, up to the present snapshot.
class LogBacklog final : LogSink {
 public:
  // In the first snapshot. It tells the tasks under `log` of itself. `others` are the target's further tables under
  // `log`, which keep their places in it for a while.
  LogBacklog(ChangeLog& log, std::span<Task* const> tasks, Target& target, const std::vector<TableRecord>& others,
             const SyncOptions& options, bool only_stands);

  // Once in each snapshot. What the last one had must be in the target by now.
  void read();

  // The rest of the snapshot's methods may be called from any thread.

  struct News {
    std::uint64_t changes = 0;
    std::uint64_t bytes = 0;
    std::optional<std::string> doubt;
    bool is_truncated = false;
  };
  [[nodiscard]] News news(const Task& task) const;
  // Gives each change's cells as in data/row_codec.h, with the kind in a byte before them.
  void replay(const Task& task, const std::function<void(std::string_view)>& take) const;
  [[nodiscard]] const std::string& position() const { return position_; }

  // Needs the snapshot released.
  void acknowledge();

 private:
  struct Doubt {
    Ticket ticket = 0;
    std::string reason;
    bool is_truncated = false;
  };
  struct Entry {
    Task* task = nullptr;
    std::uint64_t changes = 0;
    std::uint64_t bytes = 0;
    std::vector<Doubt> doubts;
  };

  void change(size_t table, Ticket ticket, Logged what, Row cells) override;
  void doubt(size_t table, Ticket ticket, const std::string& reason) override;
  void truncate(size_t table, Ticket ticket) override;

  void add_doubt(size_t table, Doubt doubt);
  void put(size_t table, Ticket ticket, std::string_view record);
  void keep_unsettled();
  [[nodiscard]] bool counts(Ticket ticket) const;

  ChangeLog& log_;
  size_t memory_bytes_;
  std::vector<Entry> entries_;
  std::unique_ptr<Spool> spool_;
  Buffer record_;
  std::string position_;
  std::vector<std::string> held_positions_;
};

}  // namespace syncline
