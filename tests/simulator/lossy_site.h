#pragma once

#include <functional>
#include <memory>

#include "base/error.h"
#include "publish/site.h"

namespace simulator {

enum class Fate : std::uint8_t { Arrives, Lost, AnswerLost, Repeated };

// A site behind a link that loses and repeats messages. `next_fate` is called before each.
class LossySite final : public syncline::Site {
 public:
  LossySite(std::unique_ptr<Site> site, std::function<Fate()> next_fate)
      : site_(std::move(site)), next_fate_(std::move(next_fate)) {}

  syncline::SiteStatus status() override {
    return send([&] { return site_->status(); });
  }
  std::vector<std::string> define(const syncline::SiteDefinition& definition) override {
    return send([&] { return site_->define(definition); });
  }
  syncline::Collected collect(const syncline::Collection& collection) override {
    return send([&] { return site_->collect(collection); });
  }
  std::uint64_t count_unsent() override {
    return send([&] { return site_->count_unsent(); });
  }
  std::optional<std::vector<syncline::JournalPart>> journal(std::int64_t batch, std::int64_t exported) override {
    return send([&] { return site_->journal(batch, exported); });
  }
  void fetch(const syncline::JournalPart& part, const std::function<void(const syncline::Piece&)>& take) override {
    for (const syncline::Piece& piece : send([&] {
           std::vector<syncline::Piece> pieces;
           site_->fetch(part, [&](const syncline::Piece& each) { pieces.push_back(each); });
           return pieces;
         }))
      take(piece);
  }
  void acknowledge(const syncline::Mark& batch) override {
    tell([&] { site_->acknowledge(batch); });
  }
  syncline::Counts stage(const syncline::Mark& mark, size_t index, const syncline::Piece& piece,
                         bool counted) override {
    return send([&] { return site_->stage(mark, index, piece, counted); });
  }
  syncline::Applied commit(const syncline::Offer& offer) override {
    return send([&] { return site_->commit(offer); });
  }
  void lock(const std::string& reason) override {
    tell([&] { site_->lock(reason); });
  }
  void leave() override {
    tell([&] { site_->leave(); });
  }

 private:
  template <class Call>
  auto send(Call call) -> decltype(call()) {
    const Fate fate = next_fate_();
    if (fate == Fate::AnswerLost || fate == Fate::Repeated) call();
    if (fate == Fate::Lost || fate == Fate::AnswerLost) throw syncline::Error(syncline::ErrorKind::Transient, "lost");
    return call();
  }

  void tell(const std::function<void()>& call) {
    send([&] {
      call();
      return 0;
    });
  }

  std::unique_ptr<Site> site_;
  std::function<Fate()> next_fate_;
};

}  // namespace simulator
