#pragma once

#include <functional>
#include <span>

#include "config/service.h"
#include "config/yaml_document.h"

namespace syncline {

// The one declaration of a key that is no option of `sync`.
struct ServiceKey {
  enum class Shape : std::uint8_t { One, List, Lists };

  std::string_view sections;  // with | between them
  std::string_view name;
  std::string_view help;
  Shape shape = Shape::One;
};
std::span<const ServiceKey> service_keys();
std::vector<std::string> service_key_names(std::string_view section);
// The options of `sync` that a publisher takes too.
std::vector<std::string> publisher_option_names();

// Reads the parts of a job file that are for the server. Without `expand`, what needs a variable is left out.
class ServiceSections {
 public:
  using Entry = YamlDocument::Entry;
  using ReadAddress = std::function<Address(const Entry&)>;

  ServiceSections(const YamlDocument& document, bool expand, ReadAddress read_address)
      : document_(document), expand_(expand), read_address_(std::move(read_address)) {}

  [[nodiscard]] ListenConfig listen(const std::vector<Entry>& server) const;
  [[nodiscard]] std::string state_path(const std::vector<Entry>& server) const;
  // These two take the keys of a job or a publisher.
  [[nodiscard]] Schedule schedule(const std::vector<Entry>& keys, bool follows) const;
  [[nodiscard]] FailureHooks hooks(const std::vector<Entry>& keys, const std::vector<Entry>& server) const;
  [[nodiscard]] ScheduledJob publisher(const Entry& entry, const std::vector<Entry>& server) const;
  [[nodiscard]] AdapterConfig adapter(const Entry& entry) const;
  [[nodiscard]] SiteConfig site(const Entry& entry) const;

 private:
  // Calls `take` if the key is there, and puts its line on an error.
  void read(const std::vector<Entry>& keys, std::string_view name,
            const std::function<void(const std::string&)>& take) const;
  [[nodiscard]] std::vector<std::string> list(const Entry& entry) const;

  const YamlDocument& document_;
  bool expand_;
  ReadAddress read_address_;
};

}  // namespace syncline
