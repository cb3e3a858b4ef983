#include "drivers/script/context.h"

#include <JavaScriptCore/JavaScript.h>

#include <array>
#include <memory>

#include "base/error.h"
#include "base/library.h"
#include "prelude.h"

// The library exports these, and declares them only in headers that it does not install.
extern "C" void JSContextGroupSetExecutionTimeLimit(JSContextGroupRef, double, bool (*)(JSContextRef, void*), void*);
extern "C" void JSGlobalContextSetUnhandledRejectionCallback(JSGlobalContextRef, JSObjectRef, JSValueRef*);

namespace syncline::script {
namespace {

struct Api {
  Library library{"libjavascriptcoregtk-4.1.so.0", "Scripts need JavaScriptCore. Install libjavascriptcoregtk-4.1-0."};
  SYNCLINE_FROM(library, JSClassCreate);
  SYNCLINE_FROM(library, JSClassRelease);
  SYNCLINE_FROM(library, JSContextGetGroup);
  SYNCLINE_FROM(library, JSContextGroupSetExecutionTimeLimit);
  SYNCLINE_FROM(library, JSEvaluateScript);
  SYNCLINE_FROM(library, JSGlobalContextCreate);
  SYNCLINE_FROM(library, JSGlobalContextRelease);
  SYNCLINE_FROM(library, JSGlobalContextSetUnhandledRejectionCallback);
  SYNCLINE_FROM(library, JSObjectCallAsFunction);
  SYNCLINE_FROM(library, JSObjectGetPrivate);
  SYNCLINE_FROM(library, JSObjectGetProperty);
  SYNCLINE_FROM(library, JSObjectMake);
  SYNCLINE_FROM(library, JSObjectMakeError);
  SYNCLINE_FROM(library, JSStringCreateWithUTF8CString);
  SYNCLINE_FROM(library, JSStringGetMaximumUTF8CStringSize);
  SYNCLINE_FROM(library, JSStringGetUTF8CString);
  SYNCLINE_FROM(library, JSStringRelease);
  SYNCLINE_FROM(library, JSValueIsObject);
  SYNCLINE_FROM(library, JSValueMakeString);
  SYNCLINE_FROM(library, JSValueProtect);
  SYNCLINE_FROM(library, JSValueToObject);
  SYNCLINE_FROM(library, JSValueToStringCopy);
};

const Api& api() {
  static const Api* const loaded = new Api();  // a script that was given up on may outlast all destructors
  return *loaded;
}

using String = std::unique_ptr<OpaqueJSString, void (*)(JSStringRef)>;

String string_of(const std::string& text) {
  return {api().JSStringCreateWithUTF8CString(text.c_str()), api().JSStringRelease};
}

JSValueRef value_of(JSContextRef context, const std::string& text) {
  return api().JSValueMakeString(context, string_of(text).get());
}

std::string text_of(JSContextRef context, JSValueRef value) {
  JSStringRef copy = api().JSValueToStringCopy(context, value, nullptr);
  if (copy == nullptr) return "";
  const String string(copy, api().JSStringRelease);
  const size_t most = api().JSStringGetMaximumUTF8CStringSize(copy);
  const auto bytes = std::make_unique_for_overwrite<char[]>(most);
  return {bytes.get(), std::max<size_t>(api().JSStringGetUTF8CString(copy, bytes.get(), most), 1) - 1};
}

std::optional<Context::Thrown> describe(JSContextRef context, JSValueRef exception) {
  if (exception == nullptr) return std::nullopt;
  Context::Thrown thrown{.message = text_of(context, exception)};
  if (!api().JSValueIsObject(context, exception)) return thrown;
  const auto property = [&](const char* name) {
    JSObjectRef object = api().JSValueToObject(context, exception, nullptr);
    return text_of(context, api().JSObjectGetProperty(context, object, string_of(name).get(), nullptr));
  };
  thrown.stack = property("stack");
  thrown.line = static_cast<int>(std::strtol(property("line").c_str(), nullptr, 10));
  return thrown;
}

}  // namespace

struct Callbacks {
  static JSValueRef call_host(JSContextRef context, JSObjectRef function, JSObjectRef /*self*/, size_t count,
                              const JSValueRef arguments[], JSValueRef* exception) {
    try {
      std::array<std::string, 3> texts;
      for (size_t i = 0; i < std::min(count, texts.size()); ++i) texts.at(i) = text_of(context, arguments[i]);
      return value_of(context,
                      static_cast<Context*>(api().JSObjectGetPrivate(function))->host_(texts[0], texts[1], texts[2]));
    } catch (...) {
      const Error error = current_error();
      JSValueRef message = value_of(context, error.what() + (error.hint().empty() ? "" : ". " + error.hint()));
      *exception = api().JSObjectMakeError(context, 1, &message, nullptr);
      return nullptr;
    }
  }

  static JSValueRef note_unhandled(JSContextRef context, JSObjectRef function, JSObjectRef /*self*/, size_t /*two*/,
                                   const JSValueRef arguments[], JSValueRef* /*exception*/) {
    std::optional<Context::Thrown>& first = static_cast<Context*>(api().JSObjectGetPrivate(function))->unhandled_;
    if (!first) first = describe(context, arguments[1]);
    return arguments[0];
  }

  static JSObjectRef callable(JSContextRef context, Context* self, JSObjectCallAsFunctionCallback call) {
    JSClassDefinition definition{};
    definition.callAsFunction = call;
    JSClassRef kind = api().JSClassCreate(&definition);
    JSObjectRef function = api().JSObjectMake(context, kind, self);
    api().JSClassRelease(kind);
    return function;
  }

  static void watch(JSContextRef context, Context* self) {
    const auto should_stop = [](JSContextRef running, void* own) {
      watch(running, static_cast<Context*>(own));
      return static_cast<Context*>(own)->stops.load();
    };
    api().JSContextGroupSetExecutionTimeLimit(api().JSContextGetGroup(context), 1, should_stop, self);
  }
};

Context::Context(Host host) : host_(std::move(host)), context_(api().JSGlobalContextCreate(nullptr)) {
  Callbacks::watch(context_, this);
  JSValueRef function = Callbacks::callable(context_, this, Callbacks::call_host);
  JSValueRef exception = nullptr;
  api().JSGlobalContextSetUnhandledRejectionCallback(
      context_, Callbacks::callable(context_, this, Callbacks::note_unhandled), &exception);
  const std::string source = std::string("(function (host) { 'use strict'; ") + kPrelude + "; return enter; })";
  JSValueRef prelude = api().JSEvaluateScript(context_, string_of(source).get(), nullptr, nullptr, 1, &exception);
  if (prelude != nullptr) {
    prelude = api().JSObjectCallAsFunction(context_, api().JSValueToObject(context_, prelude, nullptr), nullptr, 1,
                                           &function, &exception);
  }
  if (const auto thrown = describe(context_, exception)) {
    api().JSGlobalContextRelease(context_);
    throw Error(ErrorKind::Failed, "cannot start JavaScriptCore: " + thrown->message);
  }
  api().JSValueProtect(context_, prelude);
  enter_ = api().JSValueToObject(context_, prelude, nullptr);
}

Context::~Context() { api().JSGlobalContextRelease(context_); }

std::optional<Context::Thrown> Context::evaluate(const std::string& source, const std::string& name) {
  JSValueRef exception = nullptr;
  api().JSEvaluateScript(context_, string_of(source).get(), nullptr, string_of(name).get(), 1, &exception);
  return describe(context_, exception);
}

std::optional<Context::Thrown> Context::enter(const std::string& call, const std::string& argument) {
  const std::array arguments = {value_of(context_, call), value_of(context_, argument)};
  JSValueRef exception = nullptr;
  api().JSObjectCallAsFunction(context_, enter_, nullptr, arguments.size(), arguments.data(), &exception);
  return describe(context_, exception);
}

}  // namespace syncline::script
