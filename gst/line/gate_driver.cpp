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

Record GateVerdict::record(const char* type) const {
  Record fields(type);
  if (cause) fields.set("rejected", cause);
  if (part_id != 0) fields.set("part-id", uint64_t{part_id});
  return fields;
}

void GateDriver::submit(GateVerdict& verdict) {
  const std::lock_guard lock(mutex_);
  find_id(verdict);
  if (verdict.verdict == Verdict::pass && wanted_job_ != 0 && wanted_job_ != inspector_.job_number) {
    verdict.turn_down(GateReason::wrong_job, "wrong-job");
    job_alarm_.raise("parts are rejected, since the controller asks for job ", wanted_job_,
                     " and another is set");
  }
  reject_if_late(verdict);
  if (!is_connected_ || queue_.size() == kMaxWaiting) {
    undelivered_ += verdict.parts;
    return verdict.turn_down(GateReason::none, "undelivered");
  }
  queue_.push_back(verdict);
  has_news_ = true;
  changed_.notify_all();
}

bool GateDriver::find_id(GateVerdict& verdict) const {
  if (verdict.reason == static_cast<int>(GateReason::dropped)) return true;
  const auto change = std::ranges::find_if(part_ids_.rbegin(), part_ids_.rend(), [&](const IdChange& one) {
    return one.earliest <= verdict.captured;
  });
  const bool is_sure = change != part_ids_.rend() && change->latest <= verdict.captured;
  verdict.part_id = is_sure ? change->id : 0;
  return is_sure || settings_.registers < 0;
}

void GateDriver::amend(const GateVerdict& submitted, const GateVerdict& now) {
  if (now != submitted && GST_CLOCK_TIME_IS_VALID(now.pts)) amendments_.push_back(now);
}

std::vector<GateVerdict> GateDriver::take_amendments() {
  const std::lock_guard lock(mutex_);
  return std::exchange(amendments_, {});
}

void GateDriver::reject_if_late(GateVerdict& verdict) {
  if (verdict.verdict != Verdict::pass) return;
  const double age = std::chrono::duration<double>(Clock::now() - verdict.captured).count();
  if (age >= settings_.hold) {
    verdict.turn_down(GateReason::late, "late");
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
    accept_until_ = {};
    if (link_) write_coils(), write_registers(false);
  } catch (const Error& error) {
    element_.warn(text_of("accept may still be on: ", error.what()));
  }
}

/// It goes on from what the controller holds, so that this counts no part that there was not.
void GateDriver::connect() {
  link_.emplace(settings_);
  link_->read_coils(settings_.coil, coils_);
  written_coils_.fill(UINT8_MAX);
  write_coils();
  awaits_acknowledge_ = false;
  if (settings_.registers >= 0) {
    link_->read_registers(settings_.registers + kInputs, outputs_);
    written_outputs_ = outputs_;
    last_poll_ = {};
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
    for (const GateVerdict& submitted : std::exchange(queue_, {})) {
      GateVerdict verdict = submitted;
      verdict.turn_down(GateReason::none, "undelivered");
      amend(submitted, verdict);
      undelivered_ += verdict.parts;
    }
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
  write_coils();

  lock.lock();
  if (verdict) {
    if (coils_[kAccept] == 0) reject_if_late(*verdict);
    amend(queue_.front(), *verdict);
    ++(verdict->verdict == Verdict::pass ? accepted_ : rejected_);
    if (--queue_.front().parts == 0) queue_.pop_front();
  }
  Clock::time_point due = coils_[kAccept] != 0 ? std::min(next_beat_, accept_until_) : next_beat_;
  if (settings_.registers >= 0) due = std::min(due, next_poll_);
  return queue_.empty() || awaits_acknowledge_ ? due : std::min(due, turn_of(queue_.front()));
}

GateDriver::Clock::time_point GateDriver::turn_of(const GateVerdict& verdict) const {
  return verdict.verdict == Verdict::pass ? next_pass_ : next_verdict_;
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
  if (part_ids_.empty() || part_ids_.back().id != id) part_ids_.push_back({last_poll_, Clock::now(), id});
  last_poll_ = asked;
  if (part_ids_.size() > kRememberedIds) part_ids_.pop_front();
}

std::optional<GateVerdict> GateDriver::next_verdict() {
  std::unique_lock lock(mutex_);
  if (queue_.empty() || awaits_acknowledge_ || Clock::now() < turn_of(queue_.front())) return {};
  GateVerdict verdict = queue_.front();
  // Only a poll from after the capture shows what the id was then.
  if (settings_.registers >= 0 && last_poll_ <= verdict.captured) lock.unlock(), poll(), lock.lock();
  if (!find_id(verdict)) {
    verdict.turn_down(GateReason::id_in_doubt, "id-in-doubt");
    id_alarm_.raise("parts are rejected, since the controller changes their id too close to the trigger");
  }
  reject_if_late(verdict);
  return verdict;
}

void GateDriver::apply(const GateVerdict& verdict) {
  const Clock::time_point now = published_ = Clock::now();
  const bool passes = verdict.verdict == Verdict::pass;
  accept_until_ = passes ? verdict.captured + seconds(settings_.hold) : now;
  if (!passes) next_pass_ = now + seconds(settings_.dwell);
  // Lost frames are learnt of together, and the controller must see each.
  if (verdict.reason == static_cast<int>(GateReason::dropped)) next_verdict_ = next_pass_;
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
void GateDriver::write_coils() {
  const auto settle_accept = [&] { coils_[kAccept] = Clock::now() < accept_until_ ? 1 : 0; };
  settle_accept();
  if (written_coils_ == coils_) return;
  link_->write_coils(settings_.coil, coils_, settle_accept);
  written_coils_ = coils_;
  std::array<uint8_t, 3> held{};
  link_->read_coils(settings_.coil, held);
  if (held != coils_)
    throw Error(Fault::write, "the coils from ", settings_.coil, " on do not hold what was written");
}

}  // namespace keen
