#pragma once

#include <set>

#include "connector/target.h"
#include "drivers/kafka/definition.h"
#include "drivers/kafka/row_cache.h"
#include "drivers/kafka/spelling.h"
#include "drivers/kafka/store.h"

namespace syncline::kafka {

// Reads and writes topics as tables. Reads come from the cache, which is filled from the topic whenever its stamp is
// not the one that the last commit gave the topic.
class TopicRows {
 public:
  TopicRows(std::string prefix, std::string cache_name, Reader& reader, Store& store);

  // They are the store's too.
  void begin();
  void commit();
  void rollback() noexcept;
  void distrust_cache() { distrusts_cache_ = true; }

  // For a topic that has no messages, or a shadow. Rows that this object adds to it are a snapshot.
  void start_empty(const Definition& definition);
  [[nodiscard]] bool has_had_rows(const Definition& definition);
  bool holds_rows(const Definition& definition);
  void read(const Definition& definition, const ReadRequest& request, const BatchSink& sink);
  void write(const Definition& definition, const Destination& destination, Operation operation, Rows rows);
  // Fills a shadow that has the same columns in the same order, apart from what `change` does to each row.
  void copy(const Definition& definition, const Definition& shadow,
            const std::function<void(std::span<Value>, Arena&)>& change);
  // Sends what makes the topic hold the shadow's rows. Both spell keys alike.
  void replace(const Definition& definition, const Definition& shadow);

 private:
  RowCache& cache();
  // Both give the cache's id.
  std::int64_t open(const Definition& definition);
  std::int64_t open_to_write(const Definition& definition);
  bool replay(const Definition& definition, std::int64_t id);
  void send(const Definition& definition, Spelling& spelling, char operation, std::string_view key,
            std::string_view before, std::string_view after);

  std::string prefix_;
  std::string cache_name_;
  Reader& reader_;
  Store& store_;
  std::optional<RowCache> cache_;
  std::set<std::string> replayed_;
  std::set<std::string> stamped_;  // in this transaction
  std::set<std::string> new_topics_;
  bool distrusts_cache_ = false;
  bool has_guessed_ = false;  // a topic was read while another run may have been committing
  std::int64_t next_row_number_;
};

}  // namespace syncline::kafka
