#include "cli/progress.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "base/strings.h"
#include "cli/output.h"

namespace syncline::cli {
namespace {

constexpr auto kClearLine = "\r\033[K";

std::string cut_to_terminal(std::string line) {
  winsize size{};
  const size_t width = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 ? size.ws_col - 1 : 79;
  while (character_count(line) > width) line.pop_back();
  return line;
}

bool can_redraw() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

}  // namespace

Progress::Progress() : terminal_(can_redraw()) {}

Progress::~Progress() {
  if (drawn_) (void)std::fputs(kClearLine, stderr);
}

void Progress::planned(size_t tables, std::uint64_t rows) {
  const std::lock_guard lock(mutex_);
  tables_ = tables;
  waiting_rows_ = rows;
  finished_tables_ = read_rows_ = 0;
  since_planned_ = {};
}

void Progress::started(const Table& table, const char* activity, std::uint64_t rows) {
  const std::lock_guard lock(mutex_);
  if (!active_.contains(table.name)) waiting_rows_ -= std::min(waiting_rows_, table.estimated_rows);
  active_[table.name] = {.activity = activity, .expected_rows = rows};
  show(drawn_);
}

void Progress::advanced(const Table& table, std::uint64_t rows) {
  const std::lock_guard lock(mutex_);
  active_[table.name].rows += rows;
  read_rows_ += rows;
  show(false);
}

void Progress::finished(const TableReport& report) {
  const std::lock_guard lock(mutex_);
  active_.erase(report.name);
  ++finished_tables_;
  if (terminal_) {
    show(false);
  } else if (!report.error && report.counts.written() > 0) {
    print_line(fmt::format("{}: {} in {}", report.name.display(), plural(report.counts.written(), "change"),
                           spoken_seconds(report.seconds)));
  }
}

void Progress::retrying(const Error& error, double delay_seconds) {
  const std::lock_guard lock(mutex_);
  print_line(fmt::format("{}; trying again in {}", error.what(), spoken_seconds(delay_seconds)));
}

void Progress::say_once(const std::string& line) {
  constexpr size_t kMostRemembered = 10'000;
  if (said_.size() == kMostRemembered) said_.clear();
  if (said_.insert(line).second) print_line(line);
}

// There is no summary to wait for, so notes and failures are shown as they come.
void Progress::following(const RunReport& report, const Counts& total, double lag_seconds) {
  const std::lock_guard lock(mutex_);
  for (const std::string& note : report.notes) say_once(note);
  size_t failed = 0;
  for (const TableReport& table : report.tables) {
    for (const std::string& note : table.notes) say_once(table.name.display() + ": " + note);
    if (!table.error || table.error->kind() == ErrorKind::Cancelled) continue;
    say_once(fmt::format("{}: {}. {}", table.name.display(), table.error->what(), table.error->hint()));
    ++failed;
  }
  const double period_seconds = shown_changes_ == total.written() ? 60 : 5;
  if (shown_changes_ && since_shown_.seconds() < (terminal_ ? 0.2 : period_seconds)) return;
  shown_changes_ = total.written();
  show_line(fmt::format("following {}: {}, lag {}{}{}", plural(report.tables.size() - failed, "table"),
                        plural(total.written(), "change"), spoken_seconds(lag_seconds),
                        total.rejected > 0 ? ", " + plural(total.rejected, "reject") : "",
                        failed > 0 ? fmt::format(", {} stopped", plural(failed, "table")) : ""));
}

std::string Progress::status() const {
  std::uint64_t left = waiting_rows_;
  std::string passes;
  for (const auto& [table, pass] : active_) {
    left += pass.expected_rows - std::min(pass.rows, pass.expected_rows);
    passes += fmt::format(" | {} {}", pass.activity, table.display());
    if (pass.rows > 0) passes += " " + with_separators(pass.rows);
    if (pass.rows < pass.expected_rows) passes += fmt::format(" ({}%)", 100 * pass.rows / pass.expected_rows);
  }
  std::string line = fmt::format("{}/{} tables", finished_tables_, tables_);
  if (left > 0 && read_rows_ > 0) {
    const double seconds = since_planned_.seconds() * static_cast<double>(left) / static_cast<double>(read_rows_);
    line += fmt::format(", about {} left", spoken_seconds(std::max(seconds, 1.0)));
  }
  return line + passes;
}

void Progress::show(bool at_once) {
  if (!at_once && since_shown_.seconds() < (terminal_ ? 0.1 : 10)) return;
  show_line(status());
}

void Progress::show_line(const std::string& line) {
  since_shown_ = {};
  if (!terminal_) {
    print_line(line);
    return;
  }
  fmt::print(stderr, "{}{}", kClearLine, cut_to_terminal(printable(line)));
  drawn_ = true;
}

void Progress::print_line(const std::string& line) {
  // A closed standard error is no reason to stop copying.
  (void)std::fputs(fmt::format("{}{}\n", std::exchange(drawn_, false) ? kClearLine : "", printable(line)).c_str(),
                   stderr);
}

}  // namespace syncline::cli
