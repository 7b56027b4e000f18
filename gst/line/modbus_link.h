// A connection to a controller over Modbus TCP. Every call throws if it fails, and the link is then useless.
#pragma once

#include <modbus.h>

#include <chrono>
#include <functional>
#include <span>

#include "gst/base/handles.h"

namespace keen {

struct ModbusAddress {
  std::string host;
  int port = 502, unit = 1;
  double timeout = 0.5;  ///< in seconds
};

class ModbusLink {
 public:
  explicit ModbusLink(const ModbusAddress& address);

  void read_coils(int first, std::span<uint8_t> values);
  /// `refresh` may change the values before it asks a busy controller again.
  void write_coils(int first, std::span<const uint8_t> values, const std::function<void()>& refresh);
  void read_registers(int first, std::span<uint16_t> values);
  void write_registers(int first, std::span<const uint16_t> values);

 private:
  /// Asks again while the controller says that it is busy.
  template <class Value>
  void request(const char* doing, auto call, int first, std::span<Value> values,
               const std::function<void()>& refresh = {});
  static void release(modbus_t* context);

  std::unique_ptr<modbus_t, FreeWith<release>> context_;
  std::chrono::duration<double> timeout_;
};

}  // namespace keen
