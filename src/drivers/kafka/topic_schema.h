#pragma once

#include "drivers/kafka/topic_rows.h"

namespace syncline::kafka {

// Which topics are tables, and how their definitions change. A change that respells the rows sends them all again.
class TopicSchema final : public Schema {
 public:
  TopicSchema(Choices choices, Reader& reader, Store& store, TopicRows& rows)
      : choices_(std::move(choices)), reader_(reader), store_(store), rows_(rows) {}

  // Without those whose topics were deleted or emptied.
  std::vector<Table> tables();
  Definition definition(const TableName& table);

  [[nodiscard]] SchemaTraits traits() const override;
  [[nodiscard]] std::optional<std::string> name_key(NameUse use, std::string_view name) const override;
  Type named_type(const std::string& text) override;
  Table design(Table wanted) override;
  std::vector<std::string> statements(const Table& table, const SchemaChange& change) override;
  void apply(const std::string& statement) override;

 private:
  void create(const Table& table);
  void alter(const TableName& table, const SchemaChange& change);
  Definition make_shadow(const Definition& now, Table table);
  void save(Definition definition);

  Choices choices_;
  Reader& reader_;
  Store& store_;
  TopicRows& rows_;
  std::map<TableName, Definition> shadows_;
  std::function<void()> announced_;  // what the last statement stands for
};

}  // namespace syncline::kafka
