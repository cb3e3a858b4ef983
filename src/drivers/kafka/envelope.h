#pragma once

#include <optional>

#include "drivers/kafka/field.h"
#include "drivers/records/json_cells.h"

namespace syncline::kafka {

// Takes a key or a value out of the object that holds it and its schema, if it is in one. Each result lasts until the
// next call. Throws records::Malformed.
class Unwrapper {
 public:
  struct Content {
    std::string_view payload;
    const Field* schema = nullptr;
    bool is_new = false;  // the last one had another
  };
  Content open(std::string_view message);

 private:
  records::JsonReader reader_;
  std::string head_;  // all before the payload in the last message with a schema; most have the same
  std::string schema_text_;
  Field schema_;
};

// Debezium's account of one change. The rows are JSON objects, or empty.
struct Envelope {
  std::string_view operation;
  std::string_view before;
  std::string_view after;
  std::string_view connector;

  // It lasts as long as the reader's document. Throws records::Malformed.
  Envelope(std::string_view payload, records::JsonReader& reader);
};

}  // namespace syncline::kafka
