#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "publish/layout.h"
#include "publish/merge.h"
#include "state/own_table.h"

namespace syncline {

struct Conflict {
  using Bytes = std::optional<std::string>;

  std::int64_t id = 0;
  std::string subscriber;
  int waits_at = 0;  // the subscriber's number, for as long as it waits for a person
  TableName table;
  ConflictKind kind = ConflictKind::Edits;
  Winner winner = Winner::Nobody;
  std::string cause;
  std::int64_t noted = 0;
  // As JSON.
  std::string key_text;
  std::string publisher_text;
  std::string subscriber_text;

  // What it takes to settle or reverse it.
  Layout layout;
  std::vector<std::string> contested;
  std::string key;
  Bytes base;
  Bytes theirs;
  Bytes ours;
  std::int64_t time = 0;               // of the subscriber's change
  std::int64_t tried = 0;              // the export that was last refused
  bool holds_row = false;              // the subscriber keeps its version, and gets no other, for as long as it waits
  std::vector<std::uint64_t> awaited;  // it clears when these have arrived; see publish/relays.h
};

std::string_view name_of(ConflictKind kind);
std::string_view name_of(Winner winner);

class ConflictStore {
 public:
  explicit ConflictStore(Target& target);

  void add(const std::vector<Conflict>& conflicts) { write(Operation::Insert, conflicts); }
  void replace(const std::vector<Conflict>& conflicts) { write(Operation::Update, conflicts); }
  void remove(std::int64_t id);

  std::vector<Conflict> waiting_at(int number) const;
  std::optional<Conflict> find(std::int64_t id) const;
  void list(bool only_waiting, const std::function<void(const Conflict&)>& visit) const;

  OwnTable table;

 private:
  void write(Operation operation, const std::vector<Conflict>& conflicts);
  void read(const std::string& filter, const std::function<void(Conflict)>& visit) const;
};

}  // namespace syncline
