#include "adapter/check.h"
#include "base/strings.h"
#include "server/api.h"
#include "server/log.h"

namespace syncline::server {
namespace {

constexpr auto kLines = "application/jsonl";

adapter::Adapter& adapter_of(Outside& outside, const Request& request) {
  try {
    return outside.adapter(request.at("adapter"));
  } catch (const Error& error) {
    throw Error(error.kind(), error.what(), error.hint(), kNotFound);
  }
}

Json adapter_json(const adapter::Adapter& adapter) {
  Json json = adapter.status();
  json.update(adapter.parameters.form());
  return json;
}

void add_adapter_handlers(Handlers& handlers, Outside& outside, Visits& visits) {
  handlers["listAdapters"].run = [&](Request& /*request*/) {
    Json all = Json::array();
    for (const adapter::Adapter* each : outside.adapters()) all.push_back(each->status());
    return json_answer({{"adapters", all}});
  };
  handlers["getAdapter"].run = [&](Request& request) {
    return json_answer(adapter_json(adapter_of(outside, request)));
  };
  handlers["setAdapter"].run = [&](Request& request) {
    adapter::Adapter& adapter = adapter_of(outside, request);
    adapter.parameters.save(request.body({"parameters", "polling_period"}));
    return json_answer(adapter_json(adapter));
  };
  handlers["checkAdapter"].run = [&](Request& request) {
    adapter::Adapter& checked = adapter_of(outside, request);
    Json report;
    visits.make([&](const Environment& environment) {
      report = adapter::json_of(adapter::check(checked, request.is("write"), environment.cancellation));
    });
    return json_answer(report);
  };
  handlers["exchangeMessages"].run = [&](Request& request) {
    const std::string name = request.text("instance");
    const auto seconds = static_cast<double>(request.count("wait", 20, 60));
    return HttpAnswer{
        200, kLines, adapter_of(outside, request).exchange({name, request.call->body, seconds, request.call->is_gone})};
  };
  handlers["callHelper"].run = [&](Request& request) {
    adapter::Adapter& adapter = adapter_of(outside, request);
    const adapter::Message call = adapter::Message::parse(request.call->body);
    if (call.method.empty()) throw Error(ErrorKind::Usage, "the body is no call");
    return HttpAnswer{200, "application/json", adapter.answer(call)};
  };
}

[[noreturn]] void refuse_part() {
  throw Error(ErrorKind::Usage, "the job file does not give this server that part for the site", "", kNotFound);
}

}  // namespace

void add_link_handlers(Handlers& handlers, const Parts& parts) {
  add_adapter_handlers(handlers, parts.outside, parts.visits);
  handlers["listSites"].run = [parts](Request& /*request*/) {
    return json_answer({{"sites", parts.site_ends.status()}});
  };
  handlers["joinSite"].run = [parts](Request& request) {
    if (!Tokens(parts.outside.store()).join(request.secret, request.body({"credential_hash"}).at("credential_hash")))
      return error_answer(401, {ErrorKind::Usage, "the token is used up"});
    log("site " + request.at("site") + ": joined");
    return json_answer(Json::object());
  };
  handlers["pollForCall"] = {
      [parts](Request& request) {
        const std::shared_ptr<remote::Mailbox> mailbox = parts.outside.mailbox(request.at("site"));
        if (!mailbox) refuse_part();
        if (request.is("greets")) return HttpAnswer{};
        remote::Mailbox::Letter call =
            mailbox->poll({request.text("ticket"), std::move(request.call->body)}, request.call->is_gone);
        return HttpAnswer{200, remote::kMediaType, std::move(call.bytes), {{"Syncline-Ticket", call.ticket}}};
      },
      [parts](const Request& request, const HttpCall& call) {
        if (const auto mailbox = parts.outside.mailbox(request.at("site")))
          mailbox->expect(parse_number<size_t>(call.header("content-length")).value_or(0));
      }};
  handlers["callSite"].run = [parts](Request& request) {
    const std::shared_ptr<remote::SiteWorker> worker = parts.site_ends.called_worker(request.at("site"));
    if (!worker) refuse_part();
    return HttpAnswer{200, remote::kMediaType, worker->reply_to(request.call->body)};
  };
}

}  // namespace syncline::server
