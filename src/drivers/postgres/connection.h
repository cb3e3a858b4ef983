#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/address.h"
#include "base/buffer.h"
#include "base/cancellation.h"
#include "connector/read.h"
#include "drivers/postgres/dial.h"
#include "drivers/sql/session.h"

struct pg_result;

namespace syncline::postgres {

// Every setting is local to a transaction, so that a pooler may hand the session to anyone afterwards. A statement
// outside `begin` and `end` gets a transaction of its own.
class Connection final : public sql::Session {
 public:
  // What the server said of itself.
  struct Facts {
    Identity identity;
    std::string default_schema;
    std::string user;
    int version = 0;
    bool pooled = false;
    bool may_stage = false;
  };

  Connection(const Address& address, Cancellation& cancellation);

  std::uint64_t execute(const std::string& statements) override;
  sql::TextRows query(const std::string& statement) override;
  void defer(const std::string& statements) override;
  [[nodiscard]] std::string quote(std::string_view name) const override;
  [[nodiscard]] std::string quote_table(const TableName& table) const override;
  [[nodiscard]] std::string literal(const Value& value, const Type& type) const override;
  [[nodiscard]] std::string now() const override { return "now()"; }

  // `opening` is BEGIN with its modes, and anything that must come before the settings. It is deferred.
  void begin(const std::string& opening);
  [[nodiscard]] bool in_transaction() const;
  // Rolls back; it cannot fail.
  void abandon() noexcept;
  // Does `work` in the open transaction, or else in one of its own.
  void transact(const std::function<void()>& work);
  // The same with a round trip less, for `work` that sends one message.
  void transact_once(const std::function<void()>& work);

  // Sends each statement of `work` between these, in one message. If one fails, `after` is left out.
  void enclose(std::string before, std::string after, const std::function<void()>& work);

  // The OID and the modifier of the type of a statement's first column.
  std::pair<unsigned, int> result_type(const std::string& statement);

  // Calls `consume` with each row of COPY TO STDOUT.
  void copy_out(const std::string& statement, const std::function<void(std::string_view)>& consume);
  // Sends what `produce` appends, until it returns false. Gives the number of rows stored.
  std::uint64_t copy_in(const std::string& statement, const std::function<bool(Buffer&)>& produce);

  [[nodiscard]] const Facts& facts() const { return facts_; }

 private:
  using Result = std::unique_ptr<pg_result, void (*)(pg_result*)>;

  void learn_facts();
  void send(const std::string& statements);
  // Takes results up to the last, or to the start of a COPY, and gives that one.
  Result receive(std::uint64_t* matched = nullptr);
  Result run(const std::string& statements, std::uint64_t* matched = nullptr);
  void await_input(bool streaming);
  void skip_rest_of_copy() noexcept;
  [[noreturn]] void fail(const pg_result* result);

  Cancellation& cancellation_;
  Handle handle_;
  std::optional<Cancellation::Hook> hook_;
  std::string settings_;
  std::string deferred_;
  std::string before_;
  std::string after_;
  bool is_before_divider_ = false;
  bool may_defer_ = false;
  Facts facts_;
};

}  // namespace syncline::postgres
