#include "drivers/script/services.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/strings.h"
#include "data/json_text.h"
#include "drivers/records/records.h"

namespace syncline::script {
namespace {

using Json = nlohmann::json;

}  // namespace

void Services::log(const std::string& text) const {
  fmt::print(stderr, "{}: {}\n", script_name_, secrets_.for_log(text));
}

std::string Services::open(File file, const std::string& name) {
  files_.emplace(++last_handle_, OpenFile{std::move(file), name});
  return std::to_string(last_handle_);
}

std::string Services::read_lines(OpenFile& open) {
  std::string& text = open.rest;
  size_t end = 0;
  for (bool is_last = false; end == 0 && !is_last;) {
    const size_t before = text.size();
    if (before > records::kMostRecordBytes)
      throw Error(ErrorKind::Failed, fmt::format("{}, line {}: it is longer than {} MB", open.name, open.line,
                                                 records::kMostRecordBytes >> 20U));
    text.resize(before + std::max<size_t>(before, 1U << 16U));
    text.resize(before + open.text->read(&text[before], text.size() - before));
    is_last = text.size() == before;
    // A CR at the end may be half of a CRLF.
    end = is_last
              ? before
              : std::string_view(text).substr(0, text.size() - (text.ends_with('\r') ? 1 : 0)).find_last_of("\r\n") + 1;
  }
  std::string_view lines(text.data(), end);
  try {
    records::check_utf8(lines, open.name, open.line);
  } catch (const Error& error) {
    throw Error(ErrorKind::Failed, error.what(), "Name its encoding, as in new FileReader(path, \"windows-1252\")");
  }
  Buffer out;
  for (char separator = '['; !lines.empty(); ++open.line) {
    const size_t size = std::ranges::find_if(lines, [](char c) { return c == '\n' || c == '\r'; }) - lines.begin();
    out.append(std::exchange(separator, ','));
    append_json_string(out, lines.substr(0, size));
    lines.remove_prefix(std::min(size + (lines.substr(size).starts_with("\r\n") ? 2 : 1), lines.size()));
  }
  text.erase(0, end);
  return out.size() == 0 ? "[]" : std::string(out.view()) + "]";
}

std::string Services::request(const Json& wanted, Cancellation& cancellation) {
  HttpRequest request{.method = wanted.at("method"),
                      .url = wanted.at("url"),
                      .headers = wanted.at("headers"),
                      .timeout = std::chrono::milliseconds(wanted.at("timeout").get<std::int64_t>()),
                      .retries = wanted.at("retries"),
                      .accepted = wanted.at("accept")};
  if (const Json& body = wanted.at("body"); !body.is_null())
    request.body = wanted.at("sendsBytes") ? from_hex(body.get<std::string>()) : body.get<std::string>();
  if (!http_) http_ = std::make_unique<HttpClient>();
  HttpResponse response = http_->send(request, cancellation);
  if (wanted.at("wantsBytes")) append_hex(response.body, std::exchange(response.body, ""));
  const std::string type = lowercase(response.headers.contains("content-type") ? response.headers["content-type"] : "");
  if (const size_t at = type.find("charset="); at != std::string::npos && !is_utf8(response.body)) {
    std::string encoding = type.substr(at + 8, type.find(';', at) - at - 8);
    std::erase(encoding, '"');
    const File file = File::temporary();
    file.write(response.body);
    response.body = records::read_text(file, "the answer", encoding);
  }
  if (!is_utf8(response.body))
    throw Error(ErrorKind::Failed, "the answer is not UTF-8", "Ask for its bytes with binary: true");
  if (response.body.starts_with("\xef\xbb\xbf")) response.body.erase(0, 3);
  return Json{{"status", response.status}, {"headers", response.headers}, {"body", std::move(response.body)}}.dump(
      -1, ' ', false, Json::error_handler_t::replace);
}

std::string Services::call(std::string_view service, const Json& arguments, Cancellation& cancellation) {
  const Json& first = arguments.at(0);
  if (service == "http") return request(first, cancellation);
  if (service == "readLines") return read_lines(files_.at(first));
  if (service == "createFile") {
    const std::string path = first;
    return open(arguments.at(1) ? File::open_to_append(path) : File::create(path), path);
  }
  if (service == "openFile") {
    const std::string path = first;
    std::string handle = open(records::rereadable(File::open(path)), path);
    OpenFile& opened = files_.at(last_handle_);
    opened.text = records::open_text(opened.file, path, arguments.at(1));
    return handle;
  }
  if (service == "log") log(first);
  if (service == "sleep")
    cancellation.sleep(
        std::chrono::milliseconds(static_cast<std::int64_t>(std::clamp(first.get<double>(), 0.0, 1e12))));
  if (service == "writeFile") files_.at(first).file.write(arguments.at(1).get_ref<const std::string&>());
  if (service == "closeFile") {
    const auto closed = files_.extract(first.get<int>());
    if (!closed.mapped().text && closed.mapped().file.is_regular()) closed.mapped().file.make_durable();
  }
  return "null";
}

}  // namespace syncline::script
