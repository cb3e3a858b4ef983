#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/secrets.h"
#include "config/service.h"
#include "state/local_store.h"

namespace syncline::adapter {

// What an adapter is set to: by the job file, else by the dashboard, else by its own defaults. The dashboard's values
// are stored encrypted. Every method is thread-safe.
class Parameters {
 public:
  Parameters(AdapterConfig config, LocalStore& store);

  [[nodiscard]] AdapterConfig config() const;
  void set_config(AdapterConfig config);
  // The result of getParametersMeta. Throws ErrorKind::Usage.
  void set_meta(const Json& meta);

  [[nodiscard]] std::vector<std::string> values(const std::string& name);
  [[nodiscard]] std::int64_t polling_seconds() const;
  // Of those that it has asked for, all that it has not declared as something else.
  [[nodiscard]] Secrets secrets() const;

  // Differs when they may name another outside system. Of a secret it has too few bits to give that away.
  [[nodiscard]] std::uint64_t fingerprint() const;

  // For a form. It says of a secret only whether it is set.
  [[nodiscard]] Json form() const;
  // Takes `parameters` by name, where null withdraws one, and `polling_period`. Throws ErrorKind::Usage.
  void save(const Json& settings);

 private:
  [[nodiscard]] Json stored() const;
  [[nodiscard]] Json meta_of(const std::string& name) const;
  [[nodiscard]] std::vector<std::string> given(const std::string& name, const Json& stored_values) const;

  mutable std::recursive_mutex mutex_;
  AdapterConfig config_;
  LocalStore& store_;
  Json meta_;
  std::map<std::string, std::vector<std::string>> handed_out_;
};

}  // namespace syncline::adapter
