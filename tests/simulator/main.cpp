// Runs the production cycle on SQLite files, under seeded writes and faults.
//
//     simulator FIRST_SEED COUNT      with a count of 1 it tells what it does

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "drivers/sqlite/driver.h"
#include "ledger.h"
#include "lossy_site.h"
#include "publish/administration.h"
#include "publish/database_site.h"
#include "publish/sealed_address.h"
#include "publish/settlement.h"
#include "sync/silence.h"

namespace simulator {
namespace {

using namespace syncline;  // NOLINT(google-build-using-namespace)
using Status = Outcome::Status;

struct Totals {
  size_t cycles = 0;
  size_t crossings = 0;
  size_t locks = 0;
  size_t counters = 0;
  size_t exact_counters = 0;
};

class World {
 public:
  World(unsigned seed, const std::string& folder, const Environment& environment, bool tells, Totals& totals)
      : random_(seed), environment_(environment), tells_(tells), totals_(totals) {
    for (int i = 0, count = 3 + pick(2); i < count; ++i)
      shops_.emplace_back(fmt::format("{}/{}.db", folder, i), (pick(3) - 1) * 3'600'000);
    sites_.resize(shops_.size());
    Ledger::create(shops_[0]);
    options_ = {.open_site =
                    [this](const Subscriber& subscriber, bool may_be_new) {
                      return std::make_unique<LossySite>(
                          open_database_site(unseal_address(subscriber.settings.sealed_address), may_be_new,
                                             environment_, size_t{1} << 20U),
                          [this] { return next_fate(); });
                    },
                .export_limit = 1 + pick(4),
                .memory_bytes = size_t{1} << 20U,
                .head_start_delay = std::chrono::hours(seed % 2),
                .fewest_to_cross = 1,
                .side_by_side = [this](const auto& first, const auto& second) { one_by_one(first, second); }};
    start_process();
    for (size_t i = 1; i < shops_.size(); ++i) {
      NewSubscriber wanted{.name = fmt::format("s{}", i), .address = address(i), .policies = {{"stock.amount", "sum"}}};
      if (i == 3) wanted.settings.filters = {{"item", "region = 0"}};
      add_subscriber(*publisher_, wanted);
    }
  }

  void run() {
    const int troubles = pick(4);  // none, subscribers, the publisher, all
    for (int step = 0; step < 70; ++step) {
      const size_t shop = random_() % shops_.size();
      const int what = pick(100);
      const bool may_go_back = troubles == 3 || troubles == (shop == 0 ? 2 : 1);
      if (what < 50) {
        write(shop);
      } else if (what < 84) {
        if (shop > 0) serve(shop, true);
      } else if (what < 92) {
        if (may_go_back) back_up(shop);
      } else if (what < 98) {
        if (may_go_back && shops_[shop].has_backup()) restore(shop);
      } else if (may_go_back && shop > 0) {
        clone(shop);
      }
    }
    come_to_rest();
    check();
  }

 private:
  struct SiteFacts {
    std::unique_ptr<Link> link;
    bool is_locked = false;
    bool may_be_locked = false;
    bool must_be_locked = false;
    // Whether rows have passed since each side's backup.
    bool outran_own_backup = false;
    bool outran_publisher_backup = false;
  };

  int pick(int count) { return static_cast<int>(random_() % count); }
  [[nodiscard]] Address address(size_t shop) const { return Address::parse(shops_[shop].path); }
  void tell(const std::string& line) const {
    if (tells_) fmt::print("{}\n", line);
  }

  void start_process() {
    for (SiteFacts& site : sites_) site.link.reset();
    publisher_.reset();
    publisher_ = std::make_unique<Publisher>(address(0), environment_, 1);
    for (size_t i = 1; i < sites_.size(); ++i)
      sites_[i].link = std::make_unique<Link>(*publisher_, static_cast<int>(i) + 1, options_);
  }

  void write(size_t shop) {
    if (const std::string statement = ledger_.write(shop); !statement.empty())
      tell(fmt::format("{}: {}", shop, statement));
  }

  // Either of two threads may be first, and one that fails does not stop the other.
  void one_by_one(LinkOptions::Work first, LinkOptions::Work second) {
    ++totals_.crossings;
    if (pick(2) == 0) std::swap(first, second);
    try {
      first();
    } catch (const Error&) {
      if (pick(2) == 0) second();
      throw;
    }
    second();
  }

  Fate next_fate() {
    if (!is_faulty_) return Fate::Arrives;
    if (pick(6) == 0) write(random_() % shops_.size());
    const int fate = pick(50);
    return fate < 4 ? static_cast<Fate>(std::min(fate + 1, 3)) : Fate::Arrives;
  }

  Outcome serve(size_t shop, bool is_faulty) {
    SiteFacts& site = sites_[shop];
    is_faulty_ = is_faulty;
    Shop::commits_to_crash = is_faulty && pick(8) == 0 ? 1 + pick(8) : -1;
    const bool recovers = site.is_locked && (!is_faulty || pick(2) == 0);
    tell(fmt::format("{} {}", recovers ? "recover" : "serve", shop));
    Outcome outcome = recovers ? site.link->recover({}) : site.link->serve();
    const bool crashed = std::exchange(Shop::commits_to_crash, -1) == 0;
    is_faulty_ = false;
    ++totals_.cycles;
    tell(fmt::format("  {} in {} out {} {}", name_of(outcome.status), outcome.imported.written(),
                     outcome.exported.written(), outcome.error ? outcome.error->what() : ""));
    if (outcome.status == Status::Locked) {
      if (!site.may_be_locked) throw std::runtime_error("a false lock");
      totals_.locks += site.is_locked ? 0 : 1;
      site.is_locked = true;
      site.must_be_locked = false;
    } else if (outcome.status == Status::Done) {
      if (site.must_be_locked && !recovers) throw std::runtime_error("a restore was not caught");
      site.is_locked = site.may_be_locked = site.must_be_locked = false;
      if (outcome.imported.written() + outcome.exported.written() > 0)
        site.outran_own_backup = site.outran_publisher_backup = true;
    } else if (!crashed && std::string_view(outcome.error ? outcome.error->what() : "") != "lost") {
      throw std::runtime_error(fmt::format("the cycle ended as {}: {}", name_of(outcome.status),
                                           outcome.error ? outcome.error->what() : ""));
    }
    if (crashed) start_process();
    if (pick(3) == 0) publisher_->purge();
    return outcome;
  }

  void back_up(size_t shop) {
    tell(fmt::format("back up {}", shop));
    shops_[shop].back_up();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));  // as any backup takes, and SQLite's clock can show
    sites_[shop].outran_own_backup = false;
    for (SiteFacts& site : sites_) site.outran_publisher_backup = site.outran_publisher_backup && shop > 0;
  }

  // Two restores can undo each other.
  void restore(size_t shop) {
    tell(fmt::format("restore {}", shop));
    ledger_.lose(shop, [&] { shops_[shop].restore(); });
    for (size_t i = 1; i < sites_.size(); ++i) {
      SiteFacts& site = sites_[i];
      if (shop != 0 && shop != i) continue;
      site.must_be_locked = !site.may_be_locked && (shop == 0 ? site.outran_publisher_backup : site.outran_own_backup);
      site.may_be_locked = true;
      site.outran_own_backup = site.outran_publisher_backup = false;
    }
    start_process();
  }

  void clone(size_t shop) {
    const size_t other = 1 + shop % 2;
    if (shops_[other].query("SELECT 1 FROM _syncline_site WHERE name = 's" + std::to_string(other) + "'").empty())
      return;
    tell(fmt::format("{} becomes a copy of {}", shop, other));
    sites_[shop].link.reset();
    ledger_.lose(shop, [&] { shops_[shop].become_copy_of(shops_[other]); });
    sites_[shop].may_be_locked = true;
    sites_[shop].must_be_locked = !sites_[shop].is_locked;
    sites_[shop].outran_publisher_backup = false;
    start_process();
  }

  void come_to_rest() {
    for (int round = 0; round < 12; ++round) {
      bool is_quiet = true;
      const bool recovers = std::ranges::any_of(sites_, &SiteFacts::is_locked);
      for (size_t shop = 1; shop < shops_.size(); ++shop) {
        const Outcome outcome = serve(shop, false);
        is_quiet = is_quiet && outcome.status == Status::Done && outcome.waiting == 0 &&
                   outcome.imported.written() + outcome.exported.written() == 0;
      }
      if (is_quiet) return;
      if (recovers || std::ranges::any_of(sites_, &SiteFacts::is_locked)) continue;
      for (const auto& line :
           shops_[0].query("SELECT id FROM _syncline_conflicts WHERE waits_at > 0 AND kind <> 'refused'")) {
        tell("settle " + line[0]);
        settle_conflict(*publisher_, std::stoll(line[0]), Winner::Publisher);
      }
    }
    throw std::runtime_error("it does not come to rest");
  }

  void check() {
    for (size_t shop = 1; shop < shops_.size(); ++shop) {
      for (const std::string table : {"item", "sale", "stock"}) {
        const std::string select = "SELECT * FROM " + table;
        const std::string filter = shop == 3 && table == "item" ? " WHERE region = 0" : "";
        if (shops_[shop].query(select + " ORDER BY id") != shops_[0].query(select + filter + " ORDER BY id"))
          throw std::runtime_error(fmt::format("{} differs at {}", table, shop));
      }
    }
    ledger_.check_words();
    totals_.exact_counters += ledger_.check_sums();
    totals_.counters += 3;
  }

  std::mt19937 random_;
  const Environment& environment_;
  bool tells_;
  Totals& totals_;
  std::deque<Shop> shops_;  // the publisher first
  Ledger ledger_{shops_, random_};
  LinkOptions options_;
  std::unique_ptr<Publisher> publisher_;
  std::deque<SiteFacts> sites_;
  bool is_faulty_ = false;
};

int simulate(unsigned first, unsigned count) {
  namespace fs = std::filesystem;
  Registry drivers;
  drivers.add("sqlite", {sqlite::open_source, sqlite::open_target, sqlite::type_for});
  Cancellation cancellation;
  Silence silence;
  const Environment environment{drivers, cancellation, silence};
  Shop::take_over_sqlite();
  const fs::path folder = (fs::is_directory("/dev/shm") ? "/dev/shm" : fs::temp_directory_path()) /
                          fmt::format("syncline-simulator-{}", getpid());
  Totals totals;
  unsigned failures = 0;
  for (unsigned seed = first; seed < first + count; ++seed) {
    fs::remove_all(folder);
    fs::create_directories(folder);
    try {
      World(seed, folder, environment, count == 1, totals).run();
    } catch (const std::exception& error) {
      fmt::print("seed {}: {}\n", seed, error.what());
      ++failures;
    }
  }
  if (count == 1 && failures == 1) {
    fmt::print("Its databases are in {}.\n", folder.string());
  } else {
    fs::remove_all(folder);
  }
  fmt::print("{} of {} seeds passed: {} cycles, {} crossings, {} service locks; {} of {} counters were checked\n",
             count - failures, count, totals.cycles, totals.crossings, totals.locks, totals.exact_counters,
             totals.counters);
  return failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace simulator

int main(int argc, char** argv) {
  try {
    return argc == 3 ? simulator::simulate(std::stoul(argv[1]), std::stoul(argv[2])) : 2;
  } catch (...) {
    return 2;
  }
}
