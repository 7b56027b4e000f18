#include "gst/line/modbus_link.h"

#include <sys/socket.h>

#include <thread>

#include "common/error.h"

namespace keen {

ModbusLink::ModbusLink(const ModbusAddress& address)
    : context_(modbus_new_tcp_pi(address.host.c_str(), text_of(address.port).c_str())),
      timeout_(address.timeout) {
  const auto microseconds = static_cast<uint32_t>(address.timeout * G_USEC_PER_SEC);
  if (!context_ || modbus_set_slave(context_.get(), address.unit) != 0 ||
      modbus_set_response_timeout(context_.get(), microseconds / G_USEC_PER_SEC,
                                  microseconds % G_USEC_PER_SEC) != 0 ||
      // Otherwise the timeout is only for an answer's first byte, and each later one may take half a second.
      modbus_set_byte_timeout(context_.get(), 0, 0) != 0 || modbus_connect(context_.get()) != 0)
    throw Error(Fault::write, "connecting: ", modbus_strerror(errno == EINPROGRESS ? ETIMEDOUT : errno));
  // Closing then discards a request that is still waiting to be sent, which may hold an old pass.
  const linger at_once{1, 0};
  setsockopt(modbus_get_socket(context_.get()), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

void ModbusLink::release(modbus_t* context) {
  modbus_close(context);
  modbus_free(context);
}

template <class Value>
void ModbusLink::request(const char* doing, auto call, int first, std::span<Value> values,
                         const std::function<void()>& refresh) {
  const auto deadline = std::chrono::steady_clock::now() + timeout_;
  while (call(context_.get(), first, static_cast<int>(values.size()), values.data()) < 0) {
    if (const int code = errno; code != EMBXSBUSY || std::chrono::steady_clock::now() > deadline)
      throw Error(Fault::write, doing, " from ", first, " on: ", modbus_strerror(code));
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    if (refresh) refresh();
  }
}

void ModbusLink::read_coils(int first, std::span<uint8_t> values) {
  request("reading the coils", modbus_read_bits, first, values);
}

void ModbusLink::write_coils(int first, std::span<const uint8_t> values,
                             const std::function<void()>& refresh) {
  request("writing the coils", modbus_write_bits, first, values, refresh);
}

void ModbusLink::read_registers(int first, std::span<uint16_t> values) {
  request("reading the registers", modbus_read_registers, first, values);
}

void ModbusLink::write_registers(int first, std::span<const uint16_t> values) {
  request("writing the registers", modbus_write_registers, first, values);
}

}  // namespace keen
