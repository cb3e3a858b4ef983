#pragma once

#include <memory>
#include <string>

#include "server/outside.h"

namespace syncline::server {

// Everything in a job file, at work until this object ends. One thread uses it.
class Server {
 public:
  // `listen` overrides the file's, unless it is empty. Throws ErrorKind::Usage.
  Server(Outside& outside, const Registry& drivers, const std::string& listen, const std::string& version);
  // Lets runs finish their commits.
  ~Server();
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  // A file with a mistake changes nothing, and the log and the dashboard say why.
  void reload();
  // Call it every second or so.
  void tend();

 private:
  class Core;
  std::unique_ptr<Core> core_;
};

}  // namespace syncline::server
