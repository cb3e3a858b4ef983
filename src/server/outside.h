#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "adapter/driver.h"
#include "config/job_file.h"
#include "publish/publishing.h"
#include "remote/dialler.h"
#include "remote/mailbox.h"

namespace syncline::server {

// What `adapter:ID` and `site:NAME` stand for, in any command. The job file is read, and its state opened, only when
// one of them is needed. Every method is thread-safe.
class Outside {
 public:
  // Before any other call.
  void use_file(std::string path) { path_ = std::move(path); }
  [[nodiscard]] const std::string& path() const { return path_; }

  LocalStore& store();
  // It lasts as long as this object. Throws ErrorKind::Usage if the file has none.
  adapter::Adapter& adapter(const std::string& id);
  [[nodiscard]] Driver driver(records::OpenStore open_store);
  [[nodiscard]] OpenSite open_site();

  // As syncline::remove_subscriber, and a site's credential goes too.
  std::vector<std::string> remove_subscriber(Publisher& publisher, const std::string& name, const LinkOptions& options,
                                             bool forced);

  // For a server, at its start and after each reload: these take the file's place.
  void serve(const ServiceConfig& config, adapter::Adapter::StartSync start_sync);
  std::vector<adapter::Adapter*> adapters();
  // Null if that site does not dial in.
  std::shared_ptr<remote::Mailbox> mailbox(const std::string& site);
  // Ends all calls, now and later.
  void close();

 private:
  std::shared_ptr<remote::Line> line(const std::string& site);
  std::optional<SiteConfig> site_config(const std::string& site);
  const JobFile& file();

  std::string path_ = "syncline.yaml";
  std::recursive_mutex mutex_;
  std::optional<JobFile> file_;
  std::optional<ServiceConfig> served_;
  adapter::Adapter::StartSync start_sync_;
  std::optional<LocalStore> store_;
  std::map<std::string, adapter::Adapter> adapters_;
  std::map<std::string, std::shared_ptr<remote::Mailbox>> mailboxes_;
  bool is_closed_ = false;
};

}  // namespace syncline::server
