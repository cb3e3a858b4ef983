#include "drivers/kafka/driver.h"
#include "drivers/kafka/topic_names.h"
#include "drivers/kafka/topic_schema.h"

namespace syncline::kafka {
namespace {

class KafkaTarget final : public Target, References {
 public:
  KafkaTarget(const Address& address, Choices choices, Cancellation& cancellation)
      : reader_(address, cancellation),
        identity_(identity_of(address, reader_.cluster())),
        store_(address, reader_, cancellation),
        rows_(address.path, identity_.database, reader_, store_),
        schema_(std::move(choices), reader_, store_, rows_) {}
  ~KafkaTarget() override { rows_.rollback(); }
  KafkaTarget(const KafkaTarget&) = delete;
  KafkaTarget& operator=(const KafkaTarget&) = delete;

  Identity identity() override { return identity_; }
  std::vector<Table> tables() override { return schema_.tables(); }
  Schema& schema() override { return schema_; }
  StateStore& store() override { return store_; }
  References& references() override { return *this; }
  [[nodiscard]] bool concurrent() const override { return false; }

  void begin() override { rows_.begin(); }
  void commit() override { rows_.commit(); }
  void rollback() noexcept override { rows_.rollback(); }
  void write(const Destination& destination, Operation operation, Rows rows) override {
    rows_.write(schema_.definition(destination.table->name), destination, operation, rows);
  }
  // Only keys are unique, and no later write frees one.
  [[nodiscard]] bool is_duplicate(const Error& /*refusal*/) const override { return false; }
  void atomically(const std::function<void()>& writes) override { writes(); }
  void read(const ReadRequest& request, const BatchSink& sink) override {
    rows_.read(schema_.definition(request.table->name), request, sink);
  }
  bool holds_rows(const TableName& table, const std::string& /*filter*/) override {
    return rows_.holds_rows(schema_.definition(table));
  }
  void distrust_cache() override { rows_.distrust_cache(); }

  std::uint64_t erase_marked(const Table& /*table*/, std::int64_t /*marked_before*/) override { return 0; }
  void erase(const TableName& /*table*/, const std::string& /*filter*/) override { refuse(); }
  void set_origin(int /*site*/) override {}
  bool try_lock(int /*number*/) override { return true; }
  void unlock(int /*number*/) override {}

 private:
  [[noreturn]] static void refuse() { throw Error(ErrorKind::Usage, "this needs a database as the target"); }

  [[nodiscard]] bool enforced() const override { return false; }
  void suspend(const std::vector<Reference>& /*references*/) override {}
  void resume() override {}
  [[nodiscard]] std::string orphan_filter(const Reference& /*reference*/) const override { refuse(); }
  [[nodiscard]] std::optional<std::string> key_filter(const std::vector<Column>& /*columns*/,
                                                      Rows /*keys*/) const override {
    return std::nullopt;
  }

  Reader reader_;
  Identity identity_;
  Store store_;
  TopicRows rows_;
  TopicSchema schema_;
};

}  // namespace

std::unique_ptr<Target> open_target(const Address& address, Cancellation& cancellation) {
  return std::make_unique<KafkaTarget>(address, Choices(address), cancellation);
}

}  // namespace syncline::kafka
