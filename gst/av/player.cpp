#include "gst/av/player.h"

#include <thread>
#include <utility>

#include "common/error.h"
#include "common/text.h"

namespace keen::av {
namespace {

constexpr int64_t kSecond = 1'000'000'000;
/// Between attempts to connect, so that a camera that is starting is not flooded.
constexpr std::chrono::milliseconds kReconnectPause{500}, kInterruptPoll{20};

bool may_have_pages(const std::string& name) {
  const std::string lower = lower_case(name);
  return lower.ends_with(".tif") || lower.ends_with(".tiff");
}

}  // namespace

Player::Player(Playlist playlist, int stills_per_second, DecodeOptions& options)
    : playlist_(std::move(playlist)),
      stills_per_second_(stills_per_second),
      options_(options),
      pages_(playlist_.names.size()),
      all_pages_(std::ssize(pages_)) {
  // Pipes and URLs may block, which a change of state must not.
  if (is_list() || playlist_.kind == Playlist::Kind::file) first_ = next(false);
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
  return is_still() ? AVRational{stills_per_second_, 1} : reader_->video()->frame_rate();
}

void Player::open(size_t index, bool in_turn) {
  reader_.reset();
  reader_ =
      in_turn ? ahead_.open(index) : FrameReader::open(playlist_.names[index], playlist_.kind, options_);
  file_ = index;
  if (index == 0) stills_ = 0;
  all_pages_ += reader_->pages() - std::max(1, std::exchange(pages_[index], reader_->pages()));
  if (!seekable()) return;
  duration_ = is_still() ? time_of_still(all_pages_) : reader_->video()->duration().value_or(-1);
}

Decoded Player::next(bool loop) {
  if (first_.frame) return std::exchange(first_, {});
  try {
    Decoded decoded;
    try {
      decoded = next_or_end(loop && !reconnects_);
      if (!decoded.frame && reconnects_) throw Error(Fault::read, "\"", source_name(), "\" has ended");
    } catch (const Error& error) {
      if (!reconnects_) throw;
      decoded = reconnect(error.what());
    }
    if (!decoded.frame) return decoded;
    reconnects_ =
        options_.reconnect && playlist_.kind == Playlist::Kind::url && reader_->video() && duration_ < 0;
    pass_position_ = decoded.time + decoded.duration;
    decoded.time += pass_start_;
    return decoded;
  } catch (const Interrupted&) {
    reader_.reset();
    if (!wanted_ && seekable()) wanted_ = pass_start_ + pass_position_;
    throw;
  }
}

Decoded Player::next_or_end(bool loop) {
  if (wanted_ && *wanted_ > 0 && !reader_) open(0);
  if (wanted_) {
    pass_start_ = loop && duration_ > 0 ? *wanted_ / duration_ * duration_ : 0;
    pass_position_ = *wanted_ - pass_start_;
  }
  Decoded decoded = wanted_ ? frame_at(pass_position_) : next_in_pass();
  wanted_.reset();
  if (decoded.frame) return decoded;
  check_end();
  if (!loop || !seekable()) return decoded;
  pass_start_ += std::max<int64_t>(pass_position_, 1);
  return frame_at(0);
}

/// Tries until it gets a frame or is interrupted.
Decoded Player::reconnect(const std::string& cause) {
  options_.warn(cause + "; connecting again");
  pass_start_ += std::exchange(pass_position_, 0);
  wanted_.reset();
  for (std::string last_failure;;) {
    reader_.reset();
    for (auto left = kReconnectPause; left.count() > 0; left -= kInterruptPoll) {
      if (options_.input.interrupted) throw Interrupted{};
      std::this_thread::sleep_for(kInterruptPoll);
    }
    try {
      Decoded decoded = next_in_pass();
      decoded.follows_gap = true;
      if (decoded.frame) return decoded;
    } catch (const Error& error) {
      if (std::exchange(last_failure, error.what()) != error.what())
        options_.warn(last_failure + "; trying again");
    }
  }
}

/// A live stream is expected to lose a packet now and then, but not to break off.
void Player::check_end() const {
  if (!reader_) return;
  const Demuxer* video = reader_->video();
  if (playlist_.kind == Playlist::Kind::url && video && !video->shortfall().empty())
    throw Error(Fault::read, "\"", video->name(), "\" broke off: ", video->shortfall());
  if (!live() && !options_.allow_damage && !reader_->damage().empty())
    throw Error(Fault::decode, reader_->damage());
}

Decoded Player::next_in_pass() {
  if (!reader_) open(0);
  Decoded decoded = reader_->next();
  while (!decoded.frame && file_ + 1 < pages_.size()) {
    open(file_ + 1, true);
    decoded = reader_->next();
  }
  if (!decoded.frame || (reader_->video() && !is_list())) return decoded;
  if (reader_->video() && reader_->next().frame)
    throw Error(Fault::format, "\"", source_name(), "\" is a video; a folder or a glob may hold only stills");
  decoded.time = time_of_still(stills_);
  decoded.duration = time_of_still(++stills_) - decoded.time;
  return decoded;
}

Decoded Player::still_at(int64_t index) {
  size_t file = 0;
  int64_t page = index;
  for (; file + 1 < pages_.size(); ++file) {
    if (pages_[file] == 0 && may_have_pages(playlist_.names[file])) open(file);
    if (page < std::max(1, pages_[file])) break;
    page -= std::max(1, pages_[file]);
  }
  open(file);
  reader_->skip_pages(page);
  stills_ = index;
  return next_in_pass();
}

/// The frame that is showing at `time`.
Decoded Player::frame_at(int64_t time) {
  if (is_list() || (reader_ && !reader_->video()))
    return still_at(av_rescale_rnd(time, stills_per_second_, kSecond, AV_ROUND_DOWN));
  // Some containers land after the time asked for; then aim earlier, and in the end start afresh.
  Decoded decoded;
  for (int64_t early = 0; !decoded.frame || decoded.time > time; early = std::max(kSecond, 2 * early)) {
    if (early >= time || !reader_ || !reader_->seek(time - early)) {
      open(0);
      decoded = next_in_pass();
      break;
    }
    if (duration_ > 0 && time > duration_ + kSecond) return {};
    decoded = next_in_pass();
  }
  while (decoded.frame && decoded.time < time && decoded.time + decoded.duration <= time)
    decoded = next_in_pass();
  return decoded;
}

}  // namespace keen::av
