// Tells a controller of each verdict, on a thread of its own. docs/reference/gate.md gives the coils and the
// registers.
//
// Whatever goes wrong, accept ends up off or the heartbeat stops. No verdict outlives a lost connection.
#pragma once

#include <condition_variable>
#include <deque>
#include <optional>
#include <thread>

#include "gst/base/alarm.h"
#include "gst/line/modbus_link.h"
#include "gst/results/record.h"

namespace keen {

struct GateSettings : ModbusAddress {
  int coil = 0, registers = -1;
  double hold = 0.2, dwell = 0.02, silence = 1;
};

/// The gate's own reasons to reject, as the reason register gives them.
enum class GateReason { none, dropped = 100, late, wrong_job, not_inspected, id_in_doubt };

struct GateVerdict {
  std::chrono::steady_clock::time_point captured;
  Verdict verdict = Verdict::fail;
  int reason = 0;  ///< a Reason or a GateReason
  uint64_t parts = 1;
  uint32_t part_id = 0;
  GstClockTime pts = GST_CLOCK_TIME_NONE;  ///< of its frame
  const char* cause = nullptr;             ///< why the gate has turned a pass down

  void reject(GateReason why) { verdict = Verdict::fail, reason = static_cast<int>(why); }
  void turn_down(GateReason why, const char* name) {
    if (verdict == Verdict::pass) reject(why), cause = name;
  }
  /// With `rejected` and `part-id`, where it has them.
  Record record(const char* type) const;
  bool operator==(const GateVerdict&) const = default;
};

/// What the inspector is judging with.
struct InspectorState {
  bool is_ready = false;
  int job_number = 0;
};

class GateDriver {
 public:
  using Clock = std::chrono::steady_clock;

  /// It returns once the controller has been tried.
  GateDriver(const Element& element, GateSettings settings);
  /// Turns accept off.
  ~GateDriver();

  /// These four never wait for the controller. This one adds the part's id to the verdict, as far as it is
  /// known yet, and turns a pass down that is late, is of another job than was asked for, or cannot be sent.
  void submit(GateVerdict& verdict);
  /// The verdicts that have turned out otherwise since they were submitted.
  std::vector<GateVerdict> take_amendments();
  /// The stream is alive.
  void note_life(std::optional<InspectorState> state);
  /// The job that the controller has newly asked for, or 0.
  int take_job_request();

  /// Until the verdicts so far have been delivered, or the controller has stopped taking them.
  void finish();
  Record stats() const;

 private:
  enum Coil { kAccept, kVerdict, kHeartbeat };
  enum Input { kWantedJob, kIdHigh, kIdLow, kAcknowledge, kInputs };
  enum Output { kReady, kActiveJob, kCounter, kEchoHigh, kEchoLow, kVerdictCode, kReasonCode, kOutputs };

  /// It was written between those times.
  struct IdChange {
    Clock::time_point earliest, latest;
    uint32_t id;
  };

  static Clock::duration seconds(double count);
  void run();
  void connect();
  void disconnect(const std::string& cause);
  /// Does what is due, and says when more is.
  Clock::time_point serve();
  void poll();
  Clock::time_point turn_of(const GateVerdict& verdict) const;
  std::optional<GateVerdict> next_verdict();
  void apply(const GateVerdict& verdict);
  void write_registers(bool is_alive);
  void write_coils();
  /// These need the mutex. The first is false if the id changed at about the time of the capture.
  bool find_id(GateVerdict& verdict) const;
  void reject_if_late(GateVerdict& verdict);
  void amend(const GateVerdict& submitted, const GateVerdict& now);

  const Element& element_;
  const GateSettings settings_;

  /// Only the thread uses these.
  std::optional<ModbusLink> link_;
  std::array<uint8_t, 3> coils_{}, written_coils_{};
  std::array<uint16_t, kOutputs> outputs_{}, written_outputs_{};
  bool awaits_acknowledge_ = false, was_alive_ = false;
  Clock::time_point next_pass_, accept_until_, next_beat_, next_poll_, last_poll_, next_verdict_, published_;
  Alarm link_alarm_{element_}, acknowledge_alarm_{element_};

  /// It guards the rest.
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<GateVerdict> queue_;  ///< the first stays until it has been delivered
  std::deque<IdChange> part_ids_;
  std::vector<GateVerdict> amendments_;
  InspectorState inspector_;
  Clock::time_point alive_until_;
  int wanted_job_ = 0, job_request_ = 0;
  bool is_connected_ = false, has_tried_ = false, has_news_ = false, is_stopping_ = false;
  uint64_t accepted_ = 0, rejected_ = 0, late_ = 0, undelivered_ = 0;
  Alarm late_alarm_{element_}, slow_alarm_{element_}, job_alarm_{element_}, id_alarm_{element_};

  std::thread thread_;
};

}  // namespace keen
