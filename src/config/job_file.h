#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/service.h"

namespace syncline {

// A syncline.yaml. Every mistake is an Error of kind Usage that gives the file and line. Variables and secrets are read
// only for the jobs and connections that are asked for.
class JobFile {
 public:
  explicit JobFile(const std::string& path);
  ~JobFile();
  JobFile(const JobFile&) = delete;
  JobFile& operator=(const JobFile&) = delete;

  // All of them, in the file's order, if no name is given.
  [[nodiscard]] std::vector<Job> jobs(const std::vector<std::string>& names) const;
  [[nodiscard]] bool has_job(const std::string& name) const;
  [[nodiscard]] std::optional<Address> connection(const std::string& name) const;
  // Throws if the file has none of that name.
  [[nodiscard]] AdapterConfig adapter(const std::string& id) const;
  [[nodiscard]] std::optional<SiteConfig> site(const std::string& name) const;
  [[nodiscard]] std::string state_path() const;
  // All of it, for the server.
  [[nodiscard]] ServiceConfig service() const;

 private:
  class Reader;
  std::unique_ptr<const Reader> reader_;
};

}  // namespace syncline
