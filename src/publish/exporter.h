#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "publish/publisher.h"

namespace syncline {

// What one subscriber lacks, as of one snapshot of the publisher.
struct Outgoing {
  ItemSpool items;  // by table
  std::vector<TableName> tables;
  std::vector<TableName> complete;
  std::vector<TableName> filtered;   // of those
  std::vector<size_t> with_filters;  // of all
  Delivery delivery;                 // without its mark
  bool has_passed_entries = false;
  std::int64_t last_transaction = 0;
  // Where rows may have left without an entry: how many the subscriber should have afterwards.
  std::map<TableName, std::uint64_t> rows;
  // Keys that must wait with a parent whose key is in conflict, packed one after another.
  std::map<TableName, std::string> deferred;
  std::set<size_t> read_early;  // under ExportRequest::is_early: the tables that it has
  bool is_partial = false;      // and whether it has left any out
  bool meets_incoming = false;  // it has a row of ExportRequest::incoming, or a child of one
};

struct ExportRequest {
  std::set<TableName> complete;  // whatever their history says
  bool thorough = true;
  size_t memory_bytes = 0;
  // An early read is not for sending. It takes only changed rows, and spares a later one those that stay as they are.
  bool is_early = false;
  Outgoing* early = nullptr;
  std::span<const std::uint64_t> incoming;  // sorted hashes of keys that are yet to be imported
};

Outgoing read_outgoing(Desk& desk, const Subscriber& subscriber, const std::vector<Shared>& tables,
                       const ExportRequest& request);

// The rows that wait to be exported, and the time of the oldest change among them or 0.
struct Backlog {
  std::uint64_t changes = 0;
  std::int64_t oldest = 0;
};
Backlog measure_backlog(Desk& desk, const Subscriber& subscriber);

}  // namespace syncline
