#include "adapter/ownership.h"

#include <fmt/core.h>

#include "data/secret_box.h"

namespace syncline::adapter {

Claim claim_of(const Ledger& ledger, const Owner& owner) {
  const std::string kept = ledger.note("owner");
  if (kept.empty()) return Claim::Free;
  const Json former = Json::parse(kept);
  return former.at("address") == owner.address || former.at("identity") == owner.identity ? Claim::Own : Claim::Others;
}

void take_over(Ledger& ledger, const Owner& owner) {
  if (claim_of(ledger, owner) == Claim::Others) {
    ledger.forget_pairs();
    ledger.set_note("reference prefix", random_hex(4) + ":");
  }
  const std::string text = json_text({{"address", owner.address}, {"identity", owner.identity}});
  if (ledger.note("owner") != text) ledger.set_note("owner", text);
}

void refuse_others(const Ledger& ledger, const std::string& structure, const std::string& remedy) {
  throw Error(ErrorKind::Usage,
              fmt::format("the adapter's {} has its records from {}", structure,
                          Json::parse(ledger.note("owner")).at("address").get<std::string>()),
              remedy);
}

}  // namespace syncline::adapter
