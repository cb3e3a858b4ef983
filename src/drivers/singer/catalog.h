#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "connector/intake.h"

namespace syncline::singer {

constexpr std::string_view kDeletedAt = "_sdc_deleted_at";

// What a catalogue's entry or a SCHEMA message says of a stream.
struct Shape {
  std::vector<std::string> columns;
  std::map<std::string, Type> types;  // of those whose schema tells
  std::vector<std::string> key;
  bool sends_all = false;  // by all that the tap has said

  // Throws if the JSON Schema is none.
  void take_schema(const Json& schema);
};

// A tap's streams, with those selected that the job takes.
struct Catalog {
  std::map<std::string, Shape> streams;
  std::string text;  // for the tap; empty if it has no discovery

  // Throws if the text is no catalogue.
  Catalog(const std::string& discovered, const std::string& state, Briefing& briefing);
};

}  // namespace syncline::singer
