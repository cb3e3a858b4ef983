#pragma once

#include <curl/curl.h>

#include <deque>
#include <iostream>
#include <memory>
#include <random>
#include <sstream>
#include <string>

#include "json.h"

// Messages may have been lost. It is no std::runtime_error, so that no call's handler takes it for its own.
struct Disconnected {
  std::string cause;
};

class Transport {
 public:
  virtual ~Transport() = default;

  virtual void send(const Json& message) = 0;
  // A line. It is empty when a sync has ended, or a poll has timed out.
  virtual std::string receive() = 0;
};

// As a child of Syncline.
class Pipes final : public Transport {
 public:
  void send(const Json& message) override { std::cout << message.dump() << '\n' << std::flush; }
  std::string receive() override {
    std::string line;
    if (!std::getline(std::cin, line)) std::exit(0);
    return line;
  }
};

// Each request takes what there is to send, and waits for what Syncline has.
class Http final : public Transport {
 public:
  Http(const std::string& server, const std::string& system, const std::string& token) {
    const std::string url =
        server + "/api/v1/adapters/" + system + "/messages?instance=" + std::to_string(std::random_device()());
    set(CURLOPT_URL, url.c_str());
    set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    set(CURLOPT_XOAUTH2_BEARER, token.c_str());
    set(CURLOPT_FAILONERROR, 1L);
    set(CURLOPT_TIMEOUT, 60L);
    set(
        CURLOPT_WRITEFUNCTION, +[](char* bytes, size_t /*one*/, size_t size, void* body) {
          static_cast<std::stringstream*>(body)->write(bytes, static_cast<std::streamsize>(size));
          return size;
        });
    if (const char* authority = std::getenv("SSL_CERT_FILE")) set(CURLOPT_CAINFO, authority);
  }

  void send(const Json& message) override { outgoing_ += message.dump() + '\n'; }

  std::string receive() override {
    if (incoming_.empty()) {
      std::stringstream body;
      set(CURLOPT_WRITEDATA, &body);
      set(CURLOPT_POSTFIELDS, outgoing_.c_str());
      if (const CURLcode code = curl_easy_perform(curl_.get()); code != CURLE_OK)
        throw Disconnected{curl_easy_strerror(code)};
      outgoing_.clear();
      for (std::string line; std::getline(body, line);) incoming_.push_back(line);
    }
    if (incoming_.empty()) return "";
    std::string message = std::move(incoming_.front());
    incoming_.pop_front();
    return message;
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(curl_.get(), option, value);
  }

  std::unique_ptr<CURL, void (*)(CURL*)> curl_{curl_easy_init(), curl_easy_cleanup};
  std::string outgoing_;
  std::deque<std::string> incoming_;
};
