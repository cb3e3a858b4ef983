#pragma once

#include <optional>
#include <string>

#include "connector/target.h"
#include "drivers/sql/session.h"

namespace syncline::sql {

// What the bookkeeping tables need that differs between engines.
struct StoreDialect {
  std::string text_type;
  std::string bytes_type;
  std::string time_type;
  Type time;  // as the engine describes `time_type`
  std::string table_options;
  std::string format_table_query;  // gives a row if _syncline_format exists
  std::string create_hint;         // what to do if tables may not be created
};

// The bookkeeping of docs/formats.md, as tables in the target's default schema.
class Store final : public StateStore {
 public:
  Store(Session& session, Target& target, StoreDialect dialect);

  int format() override;
  void install(int format) override;
  void uninstall() override;
  std::vector<StoredTable> tables() override;
  void put_table(const std::string& table_id, const std::string& definition) override;
  void remove_table(const std::string& table_id) override;
  std::vector<StoredStream> streams(const std::string& table_id) override;
  std::map<std::string, Standing> standings(const std::map<std::string, TableName>& tables) override;
  bool add_stream(const std::string& table_id, int part, std::int64_t epoch) override;
  bool advance_stream(const std::string& table_id, int part, std::int64_t epoch) override;
  void put_checkpoint(const std::string& table_id, int part, const std::string& checkpoint) override;
  void remove_stream(const std::string& table_id, int part) override;
  std::string annex(const std::string& table_id) override;
  void put_annex(const std::string& table_id, const std::string& bytes) override;
  void remove_rejects(const std::string& table_id, std::span<const std::string> keys) override;
  std::uint64_t count_rejects(const std::string& table_id) override;
  void add_rejects(const std::string& table_id, std::span<const Reject> rejects) override;
  void clear_rejects(const std::string& table_id) override;
  void list_rejects(const std::function<void(const Reject&)>& visit) override;
  std::map<std::string, std::uint64_t> count_rejects() override;
  void add_runs(std::span<const StoredRun> runs, size_t kept) override;
  std::vector<StoredRun> runs() override;

 private:
  [[nodiscard]] std::string own(std::string_view name) const;
  [[nodiscard]] std::string stream_condition(const std::string& table_id, int part) const;

  Session& session_;
  Target& target_;
  StoreDialect dialect_;
  Table rejects_;
  int format_ = 0;
  std::int64_t last_reject_id_;  // starts at random, since several connections add rejects
};

}  // namespace syncline::sql
