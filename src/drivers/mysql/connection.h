#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/address.h"
#include "base/buffer.h"
#include "base/cancellation.h"
#include "connector/read.h"
#include "drivers/sql/session.h"

struct st_mysql;

namespace syncline::mysql {

struct Options;

class Connection final : public sql::Session {
 public:
  // What the server said of itself.
  struct Facts {
    Identity identity;
    std::string engine;  // kMysql or kMariadb
    std::string database;
    std::string account;  // quoted, for GRANT
    std::uint64_t max_packet_bytes = 0;
    bool takes_uploads = false;
    bool folds_table_names = false;
    bool logs_statements = false;  // then READ COMMITTED cannot write
  };

  // A server that is silent for `silence_seconds` counts as gone, unless that is 0.
  Connection(const Address& address, Cancellation& cancellation, unsigned silence_seconds = 0);

  std::uint64_t execute(const std::string& statements) override;
  sql::TextRows query(const std::string& statement) override;
  void defer(const std::string& statements) override;
  [[nodiscard]] std::string quote(std::string_view name) const override;
  [[nodiscard]] std::string literal(const Value& value, const Type& type) const override;
  [[nodiscard]] std::string now() const override { return "NOW(6)"; }

  // It is deferred.
  void begin() { deferred_ += "START TRANSACTION;"; }
  // Leaves out what was deferred, if all of it is about to be rolled back.
  void drop_deferred() { deferred_.clear(); }
  // Sends one statement that gives no rows, and leaves its answer for the next call.
  void post(const std::string& statement);
  // Call it before using the handle.
  void catch_up();

  // As `execute`, but a warning is an error of kind Refused: it means that a value was changed or a row skipped.
  std::uint64_t execute_exactly(const std::string& statements);
  // Runs LOAD DATA LOCAL on what `produce` appends, until it returns false. Warnings are errors here too.
  std::uint64_t upload(const std::string& statement, const std::function<bool(Buffer&)>& produce);

  // Makes every later call fail at once, for when the rest of a result is not worth reading.
  void cut();
  [[noreturn]] void fail() const;
  [[noreturn]] void fail(unsigned code, const char* sqlstate, const char* message) const;

  [[nodiscard]] bool in_transaction() const;
  [[nodiscard]] st_mysql* handle() const { return handle_.get(); }
  [[nodiscard]] const Facts& facts() const { return facts_; }

 private:
  // The only thing that a server's request for a file can get: no path is ever opened.
  struct Upload {
    const std::function<bool(Buffer&)>* produce = nullptr;
    Buffer buffer;
    size_t sent = 0;
    bool more = true;
    std::exception_ptr failure;

    int read(char* out, size_t room);
  };

  void connect(const Options& options);
  void learn_facts();
  [[nodiscard]] size_t most_joined_bytes() const { return std::min<size_t>(facts_.max_packet_bytes / 2, 1U << 19U); }
  // Leaves the handle at the first result of `statements`.
  void send_with_deferred(const std::string& statements);
  void take_posted_answer();
  // Gives the rows of the last result that has any.
  sql::TextRows run(const std::string& statements, std::uint64_t& matched, bool& warned);

  Cancellation& cancellation_;
  Upload upload_;
  std::unique_ptr<st_mysql, void (*)(st_mysql*)> handle_;
  std::optional<Cancellation::Hook> hook_;
  Facts facts_;
  std::string deferred_;
  bool has_posted_ = false;
};

}  // namespace syncline::mysql
