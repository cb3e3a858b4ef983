#include "adapter/deletion_search.h"

#include "base/frame_file.h"
#include "data/row_codec.h"
#include "sync/guard.h"

namespace syncline::adapter {
namespace {

// The live ids in order, by their rank.
class RankedIds {
 public:
  explicit RankedIds(const Ledger& ledger) {
    Buffer page;
    const auto turn = [&] {
      places_.push_back(file_.add(page.view()));
      page.clear();
    };
    ledger.each_live([&](std::string_view id) {
      encode_row(page, {{Value::of_text(id)}});
      if (++size_ % kPageIds == 0) turn();
    });
    turn();
  }

  [[nodiscard]] size_t size() const { return size_; }

  std::string operator[](size_t rank) {
    if (std::exchange(open_page_, rank / kPageIds) != rank / kPageIds) {
      bytes_ = file_.read(places_[open_page_]);
      ids_.resize(std::min(kPageIds, size_ - open_page_ * kPageIds));
      const char* at = bytes_.data();
      decode_row(at, ids_);
    }
    return std::string(ids_[rank % kPageIds].bytes());
  }

 private:
  static constexpr size_t kPageIds = 1024;

  FrameFile file_;
  std::vector<std::uint64_t> places_;
  size_t size_ = 0;
  size_t open_page_ = SIZE_MAX;
  std::string bytes_;
  std::vector<Value> ids_;
};

struct Stretch {
  size_t first = 0;
  size_t size = 0;
  std::int64_t present = 0;
  bool is_counted = false;  // otherwise `present` is a difference of two counts, from two instants
};

}  // namespace

void find_deletions(Adapter& adapter, const Structure& structure, Cancellation& cancellation) {
  Ledger ledger = adapter.ledger(structure.name);
  RankedIds ids(ledger);
  if (ids.size() == 0) return;
  // No range goes past the highest known id, so new records are in none.
  const auto counted = [&](size_t first, size_t size) {
    const Json range{{"structure", structure.name},
                     {"from", structure.json_of(ids[first])},
                     {"to", structure.json_of(ids[first + size - 1])}};
    return Stretch{first, size,
                   adapter.ask("countRange", range, cancellation,
                               [](const Json& count) {
                                 if (!count.is_number_unsigned()) throw Error(ErrorKind::Usage, "it is no count");
                                 return count.get<std::int64_t>();
                               }),
                   true};
  };
  std::vector<Stretch> gone;
  std::uint64_t count = 0;
  for (std::vector<Stretch> open = {counted(0, ids.size())}; !open.empty();) {
    const Stretch stretch = open.back();
    open.pop_back();
    if (std::cmp_equal(stretch.present, stretch.size)) continue;
    if (stretch.present <= 0 && !stretch.is_counted) {
      open.push_back(counted(stretch.first, stretch.size));
    } else if (stretch.present == 0) {
      count += gone.emplace_back(stretch).size;
    } else if (stretch.size > 1) {
      const Stretch lower = counted(stretch.first, stretch.size / 2);
      open.push_back({lower.first + lower.size, stretch.size - lower.size, stretch.present - lower.present});
      open.push_back(lower);
    }
  }
  if (count == 0) return;
  try {
    check_guard(std::nullopt, ids.size(), count, 0);
  } catch (const Error& error) {
    ++adapter.held_searches;
    throw Error(ErrorKind::Held, structure.name + ": " + error.what(), "A sync that reads it whole settles that.");
  }
  const std::int64_t now = adapter.read_clock(cancellation);
  adapter.store().transaction([&] {
    for (const Stretch& stretch : gone) {
      for (size_t rank = stretch.first; rank < stretch.first + stretch.size; ++rank)
        ledger.add_deletion(ids[rank], now);
    }
  });
}

}  // namespace syncline::adapter
