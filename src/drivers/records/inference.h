#pragma once

#include "drivers/records/record_source.h"
#include "drivers/records/records.h"

namespace syncline::records {

// What is known of a table before its records are seen.
struct Outline {
  TableName name;
  std::map<std::string, Type> declared;   // a cell that does not fit is a reject
  std::map<std::string, Type> inherited;  // it holds only if all cells fit
  std::map<std::string, Type> expected;   // the same, and only if the column has had no other
  std::vector<std::string> key;
  std::vector<std::string> columns;  // that it has even without a record
  bool is_key_distinct = false;
  bool has_fixed_columns = false;  // so one that the records lack has been dropped
  bool is_incremental = false;
};

// Goes through all records to find the columns and their types. Gives nothing if there is no column. Throws
// ErrorKind::Usage if a value can be read in two ways.
std::optional<Readable> infer_table(const Outline& outline, const Scan& scan, Briefing& briefing,
                                    std::vector<std::string>& notes);

}  // namespace syncline::records
