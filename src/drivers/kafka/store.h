#pragma once

#include <functional>

#include "connector/state_store.h"
#include "drivers/kafka/producer.h"
#include "drivers/kafka/reader.h"
#include "state/sqlite_file.h"

namespace syncline::kafka {

// A target's bookkeeping and its transactions. The entries are the messages of one compacted partition, of which it
// holds a copy. Opening it disturbs no other run: only `begin` takes the prefix over.
class Store final : public StateStore {
 public:
  Store(Address address, Reader& reader, Cancellation& cancellation);

  // Throws ErrorKind::Contended if another run has committed since the entries were read.
  void begin();
  void commit();
  void rollback() noexcept;
  [[nodiscard]] bool is_open() const { return is_open_; }
  // Takes the prefix over.
  Producer& producer();

  using Visit = std::function<void(std::string_view rest_of_key, std::string_view value)>;
  std::string get(const std::string& key);
  void each(const std::string& start, const Visit& visit);
  // An empty value removes it.
  void put(const std::string& key, std::string_view value);

  int format() override;
  void install(int format) override;
  void uninstall() override;
  std::vector<StoredTable> tables() override;
  void put_table(const std::string& table_id, const std::string& definition) override;
  void remove_table(const std::string& table_id) override;
  std::vector<StoredStream> streams(const std::string& table_id) override;
  bool add_stream(const std::string& table_id, int part, std::int64_t epoch) override;
  bool advance_stream(const std::string& table_id, int part, std::int64_t epoch) override;
  void put_checkpoint(const std::string& table_id, int part, const std::string& checkpoint) override;
  void remove_stream(const std::string& table_id, int part) override;
  std::string annex(const std::string& table_id) override { return get("annex/" + table_id); }
  void put_annex(const std::string& table_id, const std::string& bytes) override { put("annex/" + table_id, bytes); }
  void add_rejects(const std::string& table_id, std::span<const Reject> rejects) override;
  void clear_rejects(const std::string& table_id) override { remove_all("reject/" + table_id + "/"); }
  void remove_rejects(const std::string& table_id, std::span<const std::string> keys) override;
  std::uint64_t count_rejects(const std::string& table_id) override;
  void list_rejects(const std::function<void(const Reject&)>& visit) override;
  std::map<std::string, std::uint64_t> count_rejects() override;
  void add_runs(std::span<const StoredRun> runs, size_t kept) override;
  std::vector<StoredRun> runs() override;

 private:
  // Gives whether there were new entries, or may be.
  bool catch_up();
  void remove_all(const std::string& start);

  Address address_;
  Reader& reader_;
  Cancellation& cancellation_;
  Place place_;
  std::int64_t next_offset_ = 0;
  SqliteFile copy_{""};
  std::optional<Producer> producer_;
  bool is_open_ = false;
  bool is_broken_ = false;
};

}  // namespace syncline::kafka
