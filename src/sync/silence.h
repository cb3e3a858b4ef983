#pragma once

#include "sync/report.h"

namespace syncline {

class Silence final : public Observer {
 public:
  void planned(size_t /*tables*/, std::uint64_t /*rows*/) override {}
  void started(const Table& /*table*/, const char* /*activity*/, std::uint64_t /*rows*/) override {}
  void advanced(const Table& /*table*/, std::uint64_t /*rows*/) override {}
  void finished(const TableReport& /*report*/) override {}
  void retrying(const Error& /*error*/, double /*delay_seconds*/) override {}
  void following(const RunReport& /*report*/, const Counts& /*total*/, double /*lag_seconds*/) override {}
};

}  // namespace syncline
