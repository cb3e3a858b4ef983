#include "drivers/singer/tap.h"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <ranges>
#include <regex>

#include "base/file.h"
#include "base/json.h"
#include "base/strings.h"
#include "data/row_codec.h"
#include "drivers/records/records.h"

namespace syncline::singer {
namespace {

constexpr size_t kReadBytes = size_t{1} << 16U;
constexpr size_t kMostConfigBytes = size_t{1} << 20U;
constexpr size_t kShownLines = 10;
constexpr int kWrongUsage = 2;

// NOLINTNEXTLINE(misc-no-recursion): parse_json limits the depth
void collect_secrets(const Json& json, bool is_secret, std::vector<std::string>& secrets) {
  if (json.is_string() && is_secret) secrets.push_back(json);
  if (!json.is_structured()) return;
  for (const auto& [name, value] : json.items()) collect_secrets(value, is_secret || names_secret(name), secrets);
}

Json config_of(const SyncOptions& options) {
  Json config;
  try {
    config = parse_json(options.payload.value_or("{}"));
  } catch (const Error&) {  // its message would quote the text
    config = nullptr;
  }
  if (!config.is_object()) throw Error(ErrorKind::Usage, "a tap's --payload must be a JSON object: its config");
  for (const auto& [name, value] : options.parameters) config[name] = value;
  for (const auto& [name, value] : options.secret_values()) config[lowercase(name)] = value;
  return config;
}

// In the JSON files that the command names.
void collect_secrets(const ShellCommand& command, std::vector<std::string>& secrets) {
  std::string text = command.text;
  std::ranges::replace_if(text, [](char c) { return c == '"' || c == '\'' || c == '='; }, ' ');
  for (const std::string_view word : split(text, ' ')) {
    const std::filesystem::path path = std::filesystem::path(command.folder) / word;
    std::error_code absent;
    if (std::filesystem::file_size(path, absent) > kMostConfigBytes) continue;
    const auto shallow = [](int depth, auto, auto&) { return depth < 20; };
    collect_secrets(Json::parse(read_whole_file(path), shallow, false), false, secrets);
  }
}

bool has_own_config(const ShellCommand& command) {
  static const std::regex flag(R"(\s(--config[\s=]|-c\s+\S+\.json\b))");
  return std::regex_search(command.text, flag) && command.text.find("SINGER_CONFIG") == std::string::npos;
}

}  // namespace

Tap::Tap(const Address& address, const SyncOptions& options, Cancellation& cancellation)
    : command_{address.path, address.parameters.empty() ? "" : address.parameters[0].second},
      cancellation_(cancellation) {
  const Json config = config_of(options);
  std::vector<std::string> secrets;
  for (const auto& entry : options.secret_values()) secrets.push_back(entry.second);
  given_secrets_ = Secrets(secrets);
  std::string told = without_secret_values(command_.text);
  for (const auto& [name, value] : config.items()) {
    const std::string entry = name + "=" + value.dump();
    if (!given_secrets_.are_in(entry, 1) && without_secret_values(name + "=x") == name + "=x" &&
        lowercase(name).find("password") == std::string::npos)
      told += '\0' + entry;
  }
  fingerprint_ = fmt::format("{:016x}", hash_64(told));
  collect_secrets(config, false, secrets);
  collect_secrets(command_, secrets);
  if (!has_own_config(command_)) {
    config_ = json_text(config);
  } else if (!config.empty()) {
    throw Error(ErrorKind::Usage, "the tap's command has a --config of its own",
                "Leave that out, or leave out --payload, --param and --secret.");
  }
  secrets_ = Secrets(secrets);
  std::string name = std::filesystem::temp_directory_path() / "syncline-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw Error(ErrorKind::Failed, "cannot make a folder in TMPDIR");
  folder_ = std::filesystem::absolute(name);
}

Tap::~Tap() {
  process_.reset();
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

// A command that names a file's variable passes that file in its own way.
void Tap::run(const std::string& flags, const std::map<std::string, std::string>& files) {
  ShellCommand command = command_;
  for (const auto& [flag, text] : files) {
    std::string variable = "SINGER_" + flag;
    std::ranges::transform(variable, variable.begin(), [](unsigned char c) { return std::toupper(c); });
    const std::filesystem::path path = folder_ / (flag + ".json");
    const File file = File::create(path);
    std::filesystem::permissions(path, std::filesystem::perms::owner_read | std::filesystem::perms::owner_write);
    file.write(text.empty() ? "{}" : text);
    command.variables.push_back(variable + "=" + path.string());
    if (!text.empty() && command_.text.find(variable) == std::string::npos)
      command.text += fmt::format(R"( --{} "${}")", flag, variable);
  }
  // The shell outlives a Syncline that is killed.
  command.text = R"(trap 'rm -f "$SINGER_CONFIG"' EXIT; )" + command.text + flags;
  process_.emplace(command, true).close_input();
  status_.reset();
  output_.clear();
  errors_.clear();
  taken_ = 0;
  has_errors_open_ = true;
}

std::string Tap::discover() {
  run(" --discover", {{"config", config_}, {"catalog", ""}, {"state", ""}});
  std::string printed;
  try {
    while (const std::optional<std::string_view> line = next_line()) {
      // It ignores the flag, and has begun to send its records.
      const Json first =
          printed.empty() ? Json::parse(*line, [](int depth, auto, auto&) { return depth < 2; }, false) : Json();
      if (first.is_object() && first.contains("type")) return "";
      printed.append(*line) += '\n';
      if (printed.size() > records::kMostRecordBytes) blame("its catalogue is larger than 64 MB");
    }
  } catch (const Error&) {
    if (status_ != kWrongUsage) throw;
    return "";
  }
  return printed;
}

void Tap::start(const std::string& catalog, const std::string& state) {
  run("", {{"config", config_}, {"catalog", catalog}, {"state", state}});
}

void Tap::take_errors() {
  std::array<char, kReadBytes> bytes{};
  for (ssize_t count = 1; has_errors_open_ && count > 0;) {
    count = read(process_->errors(), bytes.data(), bytes.size());  // NOLINT(bugprone-unchecked-optional-access)
    has_errors_open_ = count > 0 || (count < 0 && errno == EAGAIN);
    errors_.append(bytes.data(), std::max<ssize_t>(count, 0));
    // At a line's start, so that no secret is cut in two.
    if (errors_.size() > 2 * kReadBytes) errors_.erase(0, errors_.find('\n', errors_.size() - kReadBytes));
  }
}

// Gives false at the end. What it has started may keep the pipes open after that.
bool Tap::read_more() {
  if (!process_) return false;
  while (true) {
    cancellation_.check();
    std::array<pollfd, 2> pipes{{{.fd = process_->output(), .events = POLLIN},
                                 {.fd = has_errors_open_ ? process_->errors() : -1, .events = POLLIN}}};
    const bool is_idle = poll(pipes.data(), pipes.size(), 200) == 0;
    if (pipes[1].revents != 0) take_errors();
    if (pipes[0].revents == 0 && !is_idle) continue;
    if (is_idle) status_ = process_->wait(0);
    const size_t before = output_.size();
    output_.resize(before + kReadBytes);
    const ssize_t count = read(process_->output(), &output_[before], kReadBytes);
    output_.resize(before + std::max<ssize_t>(count, 0));
    if (count > 0) return true;
    if (count == 0) status_ = process_->wait(0.05);
    if (status_) break;
  }
  take_errors();
  if (status_ != 0) blame(fmt::format("it ended with status {}", status_.value_or(0)));
  process_.reset();
  return false;
}

std::optional<std::string_view> Tap::next_line() {
  size_t searched = taken_;
  size_t end = 0;
  while ((end = output_.find('\n', searched)) == std::string::npos) {
    output_.erase(0, std::exchange(taken_, 0));
    searched = output_.size();
    if (searched > records::kMostRecordBytes) blame("it printed a line of more than 64 MB");
    if (read_more()) continue;
    if (output_.empty()) return std::nullopt;
    output_ += '\n';
  }
  const size_t start = std::exchange(taken_, end + 1);
  return std::string_view(output_).substr(start, end - start);
}

void Tap::check_state(std::string_view state) const {
  if (given_secrets_.are_in(state, 8))
    throw Error(ErrorKind::Usage, "the tap's state holds a secret, and would be stored in the clear");
}

std::string Tap::quoted(std::string_view line) const { return secrets_.for_log(std::string(line)).substr(0, 300); }

void Tap::blame(const std::string& what) const {
  std::vector<std::string_view> lines = split(trimmed(errors_), '\n');
  std::string hint = lines.empty() ? "" : "Its last lines of standard error:";
  for (const std::string_view line : std::span(lines).last(std::min(lines.size(), kShownLines)))
    hint += "\n  " + quoted(line);
  throw Error(ErrorKind::Failed, "the tap failed: " + secrets_.for_log(what), hint);
}

}  // namespace syncline::singer
