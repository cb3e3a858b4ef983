#pragma once

#include <functional>
#include <string>

#include "adapter/structure.h"
#include "state/local_store.h"

namespace syncline::adapter {

// What is remembered of one structure: the ids that were ever synced, those that are deleted, and the pairs of a row's
// key and the id that the outside system gave it. Times of records are by that system's clock.
class Ledger {
 public:
  using TakeId = std::function<void(std::string_view)>;

  Ledger(LocalStore& store, const std::string& adapter, const std::string& structure);

  [[nodiscard]] std::int64_t number() const { return number_; }

  // Call it in a transaction, for records that were synced.
  void add_known(Value id, std::optional<std::int64_t> modified, std::int64_t now);
  [[nodiscard]] bool is_known(const std::string& id) const;
  // In order, after this id, which may be null.
  [[nodiscard]] Json known_ids(std::int64_t known_before, const Json& after, std::int64_t limit) const;
  // In order, those that are not deleted.
  void each_live(const TakeId& take) const;

  // Gives false, and does nothing, if the record is known to have been modified later.
  bool add_deletion(const std::string& id, std::int64_t time);
  // After a whole read that began at this time of ours: `each_id` gives its ids, and any other is deleted.
  void sweep(std::int64_t began, std::int64_t time,
             const std::function<void(const std::function<void(Value)>&)>& each_id);
  [[nodiscard]] std::uint64_t count_live() const;
  // Rises with each deletion.
  [[nodiscard]] std::int64_t last_serial() const;
  void each_deletion(std::int64_t after_serial, std::int64_t last_serial, const TakeId& take) const;
  void each_deleted_after(std::int64_t time, const TakeId& take) const;
  // For a record that was read after the deletions up to this serial.
  void note_return(std::string_view id, std::optional<std::int64_t> modified, std::int64_t serial);

  [[nodiscard]] std::optional<std::string> id_of(std::string_view key) const;
  [[nodiscard]] std::optional<std::string> key_of(std::string_view id) const;
  // Gives whether the key has had another id.
  bool pair(std::string_view key, std::string_view id);
  void unpair(std::string_view key);
  void forget_pairs();

  // The creates that were last sent, until their ids are paired.
  [[nodiscard]] std::string open_creations() const;
  void set_open_creations(const std::string& records);

  // Small things, by their kind. Empty stands for none.
  [[nodiscard]] std::string note(std::string_view kind) const { return store_.setting(kind, std::to_string(number_)); }
  void set_note(std::string_view kind, std::string_view text) { store_.set(kind, std::to_string(number_), text); }

 private:
  LocalStore& store_;
  std::int64_t number_ = 0;
};

// As `add_known` takes it, so that integers sort as such.
Value stored_id(const Structure& structure, std::string_view id);

}  // namespace syncline::adapter
