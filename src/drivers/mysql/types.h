#pragma once

#include <string>
#include <string_view>

#include "data/type.h"

namespace syncline::mysql {

// The two share a protocol, but not all types and collations.
constexpr std::string_view kMysql = "mysql";
constexpr std::string_view kMariadb = "mariadb";

// `native` is as in information_schema.COLUMNS.COLUMN_TYPE. `collation` is empty for a type that has none.
Type describe_type(const std::string& engine, std::string native, const std::string& collation);

// The type that holds the values of another engine's type.
std::string native_type_for(const Type& type);

// Whether values lie apart from their row, and need a prefix length in an index.
bool is_large_object(const Type& type);
// The most that a value takes in an index or, unless it is a large object, in a row.
std::int64_t stored_bytes(const Type& type);
std::int64_t bytes_per_character(const Type& type);

}  // namespace syncline::mysql
