#pragma once

#include <filesystem>

#include "base/address.h"
#include "base/cancellation.h"
#include "connector/target.h"

namespace syncline::records {

// Opens the database that keeps the bookkeeping of a target which has no place for it.
using OpenStore = std::unique_ptr<Target> (*)(const Address&, Cancellation&);

// What all targets with an Outlet share. Their columns have plain types, and no statement is ever needed.
class OutletTarget : public Target, public Outlet, Schema {
 public:
  // With an empty folder, nothing outlasts it.
  OutletTarget(const Address& address, std::filesystem::path folder, Cancellation& cancellation, OpenStore open_store);
  ~OutletTarget() override;
  OutletTarget(const OutletTarget&) = delete;
  OutletTarget& operator=(const OutletTarget&) = delete;

  // The place for what is remembered about a file, a folder's files or a script.
  static std::filesystem::path folder_beside(const std::filesystem::path& path);

  void start(const SyncOptions& options) override;

  Identity identity() override { return identity_; }
  std::vector<Table> tables() override { return {}; }
  Schema& schema() override { return *this; }
  StateStore& store() override { return store_->store(); }
  References& references() override { return store_->references(); }
  [[nodiscard]] bool concurrent() const override { return false; }
  void begin() override { store_->begin(); }
  void commit() override { store_->commit(); }
  void rollback() noexcept override { store_->rollback(); }
  void atomically(const std::function<void()>& writes) override { store_->atomically(writes); }
  bool holds_rows(const TableName& /*table*/, const std::string& /*filter*/) override { return false; }
  Outlet* outlet() override { return this; }

 protected:
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

 private:
  void write(const Destination& /*destination*/, Operation /*operation*/, Rows /*rows*/) override { refuse(); }
  [[nodiscard]] bool is_duplicate(const Error& /*refusal*/) const override { return false; }
  std::uint64_t erase_marked(const Table& /*table*/, std::int64_t /*marked_before*/) override { refuse(); }
  void erase(const TableName& /*table*/, const std::string& /*filter*/) override { refuse(); }
  void set_origin(int /*site*/) override { refuse(); }
  bool try_lock(int /*number*/) override { refuse(); }
  void unlock(int /*number*/) override { refuse(); }
  void read(const ReadRequest& /*request*/, const BatchSink& /*sink*/) override { refuse(); }
  [[noreturn]] static void refuse();

  [[nodiscard]] SchemaTraits traits() const override { return {.engine = "plain", .index_names_per_table = true}; }
  [[nodiscard]] std::optional<std::string> name_key(NameUse use, std::string_view name) const override;
  Type named_type(const std::string& text) override;
  Table design(Table wanted) override;
  std::vector<std::string> statements(const Table& /*table*/, const SchemaChange& /*change*/) override { return {}; }
  void apply(const std::string& /*statement*/) override {}

  void open_store_in(const std::filesystem::path& folder);

  Identity identity_;
  std::filesystem::path folder_;
  std::filesystem::path passing_folder_;  // for the store, until there is another
  Cancellation& cancellation_;
  OpenStore open_store_;
  std::unique_ptr<Target> store_;
};

}  // namespace syncline::records
