#include "gst/av/player.h"

#include <utility>

#include "common/error.h"

namespace keen::av {
namespace {

constexpr int64_t kSecond = 1'000'000'000;

}  // namespace

Player::Player(Playlist playlist, int stills_per_second, DecodeOptions& options)
    : playlist_(std::move(playlist)), stills_per_second_(stills_per_second), options_(options) {
  if (playlist_.kind == Playlist::Kind::stills) duration_ = time_of_still(std::ssize(playlist_.names));
  // Pipes and URLs may block, which a change of state must not.
  if (playlist_.kind == Playlist::Kind::stills || playlist_.kind == Playlist::Kind::file)
    first_ = next(false);
}

void Player::seek(int64_t time) {
  if (time == 0 && first_.frame) return;
  first_ = {};
  wanted_ = time;
}

int64_t Player::time_of_still(int64_t index) const {
  return av_rescale_rnd(index, kSecond, stills_per_second_, AV_ROUND_UP);
}

AVRational Player::frame_rate() const {
  const bool still = playlist_.kind == Playlist::Kind::stills || decoder_->demuxer().is_still();
  return still ? AVRational{stills_per_second_, 1} : decoder_->demuxer().frame_rate();
}

void Player::open(size_t index) {
  decoder_.emplace(playlist_.names[index], playlist_.kind, options_);
  if (playlist_.kind == Playlist::Kind::stills) return;
  stills_ = 0;
  const Demuxer& demuxer = decoder_->demuxer();
  if (seekable()) duration_ = demuxer.is_still() ? time_of_still(1) : demuxer.duration().value_or(-1);
}

Decoder::Timed Player::next(bool loop) {
  if (first_.frame) return std::exchange(first_, {});
  try {
    if (wanted_ && *wanted_ > 0 && !decoder_ && playlist_.kind != Playlist::Kind::stills) open(0);
    if (wanted_) {
      pass_start_ = loop && duration_ > 0 ? *wanted_ / duration_ * duration_ : 0;
      pass_position_ = *wanted_ - pass_start_;
    }
    Decoder::Timed timed = wanted_ ? frame_at(pass_position_) : next_in_pass();
    wanted_.reset();
    if (!timed.frame && decoder_) check_end();
    if (!timed.frame && loop && seekable()) {
      pass_start_ += std::max<int64_t>(pass_position_, 1);
      timed = frame_at(0);
    }
    if (timed.frame) pass_position_ = timed.time + timed.duration;
    timed.time += pass_start_;
    return timed;
  } catch (const Interrupted&) {
    decoder_.reset();
    if (!wanted_ && seekable()) wanted_ = pass_start_ + pass_position_;
    throw;
  }
}

/// A live stream is expected to lose a packet now and then, but not to break off.
void Player::check_end() const {
  const Demuxer& demuxer = decoder_->demuxer();
  if (playlist_.kind == Playlist::Kind::url && !demuxer.shortfall().empty())
    throw Error(Fault::read, "\"", demuxer.name(), "\" broke off: ", demuxer.shortfall());
  if (!live() && !options_.allow_damage && !decoder_->damage().empty())
    throw Error(Fault::decode, decoder_->damage());
}

Decoder::Timed Player::next_in_pass() {
  if (playlist_.kind == Playlist::Kind::stills) return next_still();
  if (!decoder_) open(0);
  Decoder::Timed timed = decoder_->next();
  if (decoder_->demuxer().is_still()) {
    timed.time = time_of_still(stills_);
    timed.duration = time_of_still(++stills_) - timed.time;
  }
  return timed;
}

Decoder::Timed Player::next_still() {
  if (stills_ >= std::ssize(playlist_.names)) return {};
  open(stills_);
  Decoder::Timed timed = decoder_->next();
  if (!decoder_->demuxer().is_still() && decoder_->next().frame) {
    throw Error(Fault::format, "\"", playlist_.names[stills_],
                "\" is a video; a folder or a glob may hold only stills");
  }
  timed.time = time_of_still(stills_);
  timed.duration = time_of_still(++stills_) - timed.time;
  return timed;
}

/// The frame that is showing at `time`.
Decoder::Timed Player::frame_at(int64_t time) {
  if (playlist_.kind == Playlist::Kind::stills) {
    stills_ = av_rescale_rnd(time, stills_per_second_, kSecond, AV_ROUND_DOWN);
    return next_still();
  }
  // Some containers land after the time asked for; then aim earlier, and in the end start afresh.
  Decoder::Timed timed;
  for (int64_t early = 0; !timed.frame || timed.time > time; early = std::max(kSecond, 2 * early)) {
    if (early >= time || !decoder_ || decoder_->demuxer().is_still() || !decoder_->seek(time - early)) {
      open(0);
      timed = next_in_pass();
      break;
    }
    if (duration_ > 0 && time > duration_ + kSecond) return {};
    timed = next_in_pass();
  }
  while (timed.frame && timed.time < time && timed.time + timed.duration <= time) timed = next_in_pass();
  return timed;
}

}  // namespace keen::av
