#pragma once

#include <string>

#include "connector/change_feed.h"
#include "drivers/sql/session.h"

namespace syncline::sql {

// The version of what docs/formats.md describes in a source.
constexpr int kHistoryVersion = 1;

// The part of ChangeFeed that is the same SQL on every engine.
class SqlFeed : public ChangeFeed {
 public:
  explicit SqlFeed(Session& session) : session_(session) {}

  std::vector<Reader> readers() override;
  [[nodiscard]] bool precedes(const std::string& first, const std::string& second) const override;
  void enrol(std::span<const Reader> readers) override;
  void dismiss(std::span<const Reader> readers) override;
  void renew(std::span<const Renewal> renewals) override;
  void purge(std::span<const Purge> purges) override;
  std::set<Tag> changed(const std::vector<Tag>& tags, const std::string& from) override;
  Tally tally(Tag tag, const std::string& from, const std::string& to) override;

 protected:
  [[nodiscard]] std::string own(std::string_view name) const { return own_table(session_, name); }

  virtual bool is_installed() = 0;
  // In one transaction.
  virtual void write(const std::string& statements) = 0;
  // After an error the snapshot is still usable.
  virtual TextRows look(const std::string& statement) { return session_.query(statement); }
  // A SELECT of the entries of these tags between two positions, with the columns tag, operation, size and moment. The
  // last is a small number that comes from its time.
  [[nodiscard]] virtual std::string entries(const std::string& tags, const std::string& from,
                                            const std::string& to) const = 0;

  // These suit positions that are numbers, in a column `serial`.
  [[nodiscard]] virtual std::string before(const std::string& position) const;
  [[nodiscard]] std::string between(const std::string& from, const std::string& to) const;
  static void note_operation(Tally& tally, std::string_view operation);
  static std::int64_t serial_of(const std::string& position);

 private:
  Session& session_;
};

// Those of the key, and the two of KeyRequest::with_details.
std::vector<Column> entry_columns(const Watch& watch, bool with_details);

// The statements that make _syncline_readers and _syncline_capture. The second comes last, and says that all is there.
std::vector<std::string> registry_statements(const Session& session, const std::string& table_options);

}  // namespace syncline::sql
