#pragma once

#include <functional>
#include <map>
#include <optional>

#include "base/error.h"
#include "connector/source.h"

namespace syncline::records {

// A table with the way to its rows.
struct Readable {
  Table table;
  std::function<void(const ReadRequest&, const BatchSink&)> read;
  std::optional<Error> error;  // then it cannot be read, and its columns mean nothing
};

// What all sources without a catalogue share.
class RecordSource : public Source, public Intake {
 public:
  explicit RecordSource(Identity identity) : identity_(std::move(identity)) {}

  Identity identity() override { return identity_; }
  std::vector<Table> snapshot() override;
  void release() override {}
  void renew() override {}
  std::string layout(const Table& /*table*/) override { return ""; }
  Definitions definitions(const std::vector<TableName>& /*tables*/) override { return {}; }
  void check_access(const Table& table, const std::string& filter) override;
  std::vector<std::string> other_objects() override { return {}; }
  void read(const ReadRequest& request, const BatchSink& sink) override;
  Intake* intake() override { return this; }

  void brief(Briefing& briefing) override { briefing_ = &briefing; }
  [[nodiscard]] const Reading& reading() const override { return reading_; }

 protected:
  // Calls `add` for each table.
  virtual void gather(Briefing& briefing, Reading& reading) = 0;
  // `make` is called only if the job takes the table, and its failure is the table's own. It may give nothing.
  void add(const Table& table, const std::function<std::optional<Readable>()>& make);
  void put(Readable readable);
  // Lists a table of which this snapshot has no news.
  void add_silent(const TableName& table, const std::vector<std::string>& columns);

 private:
  Identity identity_;
  Briefing* briefing_ = nullptr;
  Reading reading_;
  std::map<TableName, Readable> tables_;
};

// The places of the columns that these options name as the key; empty unless the table has them all.
std::vector<size_t> key_cells(const std::vector<std::string>& key, const TableName& table,
                              const std::vector<std::string>& columns);

}  // namespace syncline::records
