#pragma once

#include <string>
#include <vector>

#include "adapter/adapter.h"

namespace syncline::adapter {

struct Verdict {
  enum class Status : std::uint8_t { Passed, Skipped, Failed };

  std::string subject;
  Status status = Status::Passed;
  std::string remark;
};

// Tests an adapter against the protocol, on records that nobody changes meanwhile. With `writes`, it also copies one
// record of each structure, updates the copy and deletes it.
std::vector<Verdict> check(Adapter& adapter, bool writes, Cancellation& cancellation);
// With `passed` and `checks`.
Json json_of(const std::vector<Verdict>& verdicts);

}  // namespace syncline::adapter
