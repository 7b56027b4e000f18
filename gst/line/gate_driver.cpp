#include "gst/line/gate_driver.h"

namespace keen {
namespace {

using namespace std::chrono_literals;

constexpr auto kBeat = 100ms, kRetry = 250ms;
/// About a controller's cycle. An acknowledge holds up the next verdict, so it is asked for more often.
constexpr auto kPoll = 5ms, kAcknowledgePoll = 1ms;
/// Far more than can be on their way within `hold`.
constexpr size_t kMaxWaiting = 1 << 16, kRememberedIds = 1024;
/// Of `hold`. What is left is all the time that the controller has to see a pass.
constexpr double kSlowShare = 0.75;

}  // namespace

GateDriver::Clock::duration GateDriver::seconds(double count) {
  return std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(count));
}

GateDriver::GateDriver(const Element& element, GateSettings settings)
    : element_(element),
      settings_(std::move(settings)),
      thread_([this] { element_.guard(false, [&] { return run(), true; }); }) {
  std::unique_lock lock(mutex_);
  // Looking up a name has no time limit of its own.
  changed_.wait_for(lock, 4 * seconds(settings_.timeout), [&] { return has_tried_; });
}

GateDriver::~GateDriver() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = has_news_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

bool GateDriver::submit(GateVerdict& verdict) {
  const std::lock_guard lock(mutex_);
  for (const auto& [seen, id] : part_ids_) {
    if (seen <= verdict.captured && verdict.reason != static_cast<int>(GateReason::dropped))
      verdict.part_id = id;
  }
  if (verdict.verdict == Verdict::pass && wanted_job_ != 0 && wanted_job_ != inspector_.job_number) {
    verdict.reject(GateReason::wrong_job);
    job_alarm_.raise("parts are rejected, since the controller asks for job ", wanted_job_,
                     " and another is set");
  }
  reject_if_late(verdict);
  if (!is_connected_ || queue_.size() == kMaxWaiting) return undelivered_ += verdict.parts, false;
  queue_.push_back(verdict);
  has_news_ = true;
  changed_.notify_all();
  return true;
}

void GateDriver::reject_if_late(GateVerdict& verdict) {
  if (verdict.verdict != Verdict::pass) return;
  const double age = std::chrono::duration<double>(Clock::now() - verdict.captured).count();
  if (age >= settings_.hold) {
    verdict.reject(GateReason::late);
    ++late_;
    late_alarm_.raise("good parts are rejected, since their verdicts are late: ", age, " s, and hold is ",
                      settings_.hold);
  } else if (age > kSlowShare * settings_.hold) {
    slow_alarm_.raise("a verdict took ", age, " s, which is close to hold, ", settings_.hold);
  }
}

void GateDriver::note_life(std::optional<InspectorState> state) {
  const std::lock_guard lock(mutex_);
  alive_until_ = Clock::now() + seconds(settings_.silence);
  inspector_ = state.value_or(inspector_);
}

int GateDriver::take_job_request() {
  const std::lock_guard lock(mutex_);
  const int number = std::exchange(job_request_, 0);
  return number == inspector_.job_number ? 0 : number;
}

void GateDriver::finish() {
  std::unique_lock lock(mutex_);
  for (uint64_t before = UINT64_MAX;
       !queue_.empty() && std::exchange(before, accepted_ + rejected_) != accepted_ + rejected_;)
    changed_.wait_for(lock, seconds(settings_.timeout + settings_.dwell), [&] { return queue_.empty(); });
  uint64_t missed = undelivered_;
  for (const GateVerdict& verdict : queue_) missed += verdict.parts;
  if (missed > 0) element_.warn(text_of(missed, " verdicts were not delivered"));
}

Record GateDriver::stats() const {
  const std::lock_guard lock(mutex_);
  return Record("keen-stats")
      .set("connected", is_connected_)
      .set("accepted", accepted_)
      .set("rejected", rejected_)
      .set("late", late_)
      .set("undelivered", undelivered_);
}

void GateDriver::run() {
  for (bool stops = false; !stops;) {
    Clock::time_point due;
    try {
      if (!link_) connect();
      due = serve();
    } catch (const Error& error) {
      disconnect(error.what());
      due = Clock::now() + kRetry;
    }
    std::unique_lock lock(mutex_);
    if (!std::exchange(has_tried_, true) || queue_.empty()) changed_.notify_all();
    changed_.wait_until(lock, due, [&] { return std::exchange(has_news_, false); });
    stops = is_stopping_;
  }
  try {
    if (link_) write_coils(false), write_registers(false);
  } catch (const Error& error) {
    element_.warn(text_of("accept may still be on: ", error.what()));
  }
}

/// It goes on from what the controller holds, so that this counts no part that there was not.
void GateDriver::connect() {
  link_.emplace(settings_);
  link_->read_coils(settings_.coil, coils_);
  written_coils_.fill(UINT8_MAX);
  write_coils(false);
  awaits_acknowledge_ = false;
  if (settings_.registers >= 0) {
    link_->read_registers(settings_.registers + kInputs, outputs_);
    written_outputs_ = outputs_;
    poll();
  }
  element_.log().info("connected to ", settings_.host);
  const std::lock_guard lock(mutex_);
  is_connected_ = true;
}

void GateDriver::disconnect(const std::string& cause) {
  link_.reset();
  accept_until_ = {};
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(is_connected_, false)) link_alarm_.clear();
    for (const GateVerdict& verdict : std::exchange(queue_, {})) undelivered_ += verdict.parts;
    part_ids_.clear();
  }
  link_alarm_.raise("verdicts are not delivered until the controller at ", settings_.host, ":",
                    settings_.port, " works; ", cause);
}

GateDriver::Clock::time_point GateDriver::serve() {
  if (settings_.registers >= 0 && Clock::now() >= next_poll_) poll();
  std::optional<GateVerdict> verdict = next_verdict();
  if (verdict) apply(*verdict);
  const Clock::time_point now = Clock::now();
  std::unique_lock lock(mutex_);
  const bool is_alive = now < alive_until_;
  lock.unlock();
  if (std::exchange(was_alive_, is_alive) && !is_alive)
    element_.warn(text_of("no frame has come for ", settings_.silence, " s, so the heartbeat has stopped"));
  if (now >= next_beat_) {
    coils_[kHeartbeat] ^= is_alive ? 1 : 0;
    next_beat_ = now + kBeat;
    written_coils_.fill(UINT8_MAX);  // only a request shows that the controller has gone
  }
  // The registers come first, so that they are there when the verdict coil changes.
  write_registers(is_alive);
  write_coils(accept_from_ <= now && now < accept_until_);

  lock.lock();
  if (verdict) {
    ++(verdict->verdict == Verdict::pass ? accepted_ : rejected_);
    if (--queue_.front().parts == 0) queue_.pop_front();
  }
  Clock::time_point due = next_beat_;
  for (const Clock::time_point change : {accept_from_, accept_until_}) {
    if (change > now) due = std::min(due, change);
  }
  if (settings_.registers >= 0) due = std::min(due, next_poll_);
  return queue_.empty() || awaits_acknowledge_ ? due : std::min(due, next_verdict_);
}

void GateDriver::poll() {
  std::array<uint16_t, kInputs> inputs{};
  const Clock::time_point asked = Clock::now();
  link_->read_registers(settings_.registers, inputs);
  awaits_acknowledge_ &= inputs[kAcknowledge] != outputs_[kCounter];
  const bool is_overdue = awaits_acknowledge_ && asked > published_ + seconds(settings_.timeout);
  if (is_overdue)
    acknowledge_alarm_.raise("verdicts wait, since the controller has not acknowledged result ",
                             outputs_[kCounter]);
  next_poll_ = asked + (awaits_acknowledge_ && !is_overdue ? kAcknowledgePoll : kPoll);

  const std::lock_guard lock(mutex_);
  if (std::exchange(wanted_job_, inputs[kWantedJob]) != inputs[kWantedJob]) job_request_ = wanted_job_;
  const uint32_t id = uint32_t{inputs[kIdHigh]} << 16 | inputs[kIdLow];
  if (part_ids_.empty() || part_ids_.back().second != id) part_ids_.emplace_back(asked, id);
  if (part_ids_.size() > kRememberedIds) part_ids_.pop_front();
}

std::optional<GateVerdict> GateDriver::next_verdict() {
  const std::lock_guard lock(mutex_);
  if (queue_.empty() || awaits_acknowledge_ || Clock::now() < next_verdict_) return {};
  reject_if_late(queue_.front());
  return queue_.front();
}

void GateDriver::apply(GateVerdict& verdict) {
  const Clock::time_point now = published_ = Clock::now();
  const bool passes = verdict.verdict == Verdict::pass;
  accept_until_ = passes ? verdict.captured + seconds(settings_.hold) : now;
  if (!passes) accept_from_ = now + seconds(settings_.dwell);
  // Lost frames are learnt of together, and the controller must see each.
  if (verdict.reason == static_cast<int>(GateReason::dropped)) next_verdict_ = accept_from_;
  coils_[kVerdict] ^= 1;
  if (settings_.registers < 0) return;
  // 0 is left out, since a controller that has just started holds it as its acknowledge.
  outputs_[kCounter] = outputs_[kCounter] % UINT16_MAX + 1;
  outputs_[kEchoHigh] = verdict.part_id >> 16, outputs_[kEchoLow] = verdict.part_id & UINT16_MAX;
  outputs_[kVerdictCode] = static_cast<int>(verdict.verdict) + 1, outputs_[kReasonCode] = verdict.reason;
  awaits_acknowledge_ = true;
  next_poll_ = now + kAcknowledgePoll;
}

void GateDriver::write_registers(bool is_alive) {
  if (settings_.registers < 0) return;
  {
    const std::lock_guard lock(mutex_);
    outputs_[kReady] =
        is_alive && inspector_.is_ready && (wanted_job_ == 0 || wanted_job_ == inspector_.job_number) ? 1 : 0;
    outputs_[kActiveJob] = inspector_.job_number;
  }
  if (std::exchange(written_outputs_, outputs_) != outputs_)
    link_->write_registers(settings_.registers + kInputs, outputs_);
}

/// libmodbus does not check the address that is echoed, so the coils are read back.
void GateDriver::write_coils(bool accept) {
  coils_[kAccept] = accept ? 1 : 0;
  if (std::exchange(written_coils_, coils_) == coils_) return;
  link_->write_coils(settings_.coil, coils_);
  std::array<uint8_t, 3> held{};
  link_->read_coils(settings_.coil, held);
  held[kAccept] |= coils_[kAccept];  // its program may clear that once it has seen it
  if (held != coils_)
    throw Error(Fault::write, "the coils from ", settings_.coil, " on do not hold what was written");
}

}  // namespace keen
