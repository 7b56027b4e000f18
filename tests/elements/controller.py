"""A Modbus TCP server on loopback that notes each write to its coils, and each result in its registers."""

import asyncio
import functools
import threading
import time

import pytest

pymodbus = pytest.importorskip("pymodbus")
from pymodbus.datastore import ModbusSequentialDataBlock  # noqa: E402
from pymodbus.datastore import ModbusServerContext, ModbusSlaveContext  # noqa: E402

if pymodbus.__version__.startswith("3.0."):
    from pymodbus.server import async_io

    ModbusTcpServer = functools.partial(async_io.ModbusTcpServer, allow_reuse_address=True)
else:
    from pymodbus.server import ModbusTcpServer

JOB, ID_HIGH, ID_LOW, ACKNOWLEDGE, READY, ACTIVE_JOB, COUNTER = range(7)


class Unit(ModbusSlaveContext):
    """Its addresses count from 0, for which later versions of pymodbus have no setting."""

    def validate(self, function, address, count=1):
        return self.store[self.decode(function)].validate(address, count)

    def getValues(self, function, address, count=1):
        return self.store[self.decode(function)].getValues(address, count)

    def setValues(self, function, address, values):
        self.store[self.decode(function)].setValues(address, values)


class Registers(ModbusSequentialDataBlock):
    def __init__(self, written):
        super().__init__(0, [0] * 16)
        self.written, self.results, self.acknowledges = written, [], True
        self.reads = 0

    def getValues(self, address, count=1):
        self.reads += 1
        return super().getValues(address, count)

    def setValues(self, address, values):
        with self.written:
            before = self.values[COUNTER]
            super().setValues(address, values)
            counter, high, low, verdict, reason = self.values[COUNTER:COUNTER + 5]
            if counter != before:
                self.results.append((counter, high << 16 | low, verdict, reason))
            if self.acknowledges:
                self.values[ACKNOWLEDGE] = counter
            self.written.notify_all()


class Controller(ModbusSequentialDataBlock):
    def __init__(self, port=0):
        super().__init__(0, [False] * 16)
        self.port, self.writes, self.written = port, [], threading.Condition()
        self.registers = Registers(self.written)
        self.answering = threading.Event()
        self.answering.set()

    def setValues(self, address, values):
        with self.written:
            super().setValues(address, values)
            self.writes.append((time.monotonic(), address, *values))
            self.written.notify_all()
        self.answering.wait()

    def wait_for(self, condition):
        with self.written:
            assert self.written.wait_for(condition, 60)

    def verdicts(self):
        """For each change of the second coil: when it came, and whether accept was on."""
        steps = zip(self.writes, self.writes[1:])
        return [(write[0], write[2]) for before, write in steps if write[3] != before[3]]

    def accepted(self):
        return [accept for _, accept in self.verdicts()]

    def __enter__(self):
        ready = threading.Event()

        async def serve():
            unit = Unit()
            unit.store.update(c=self, h=self.registers)
            server = ModbusTcpServer(ModbusServerContext(unit), address=("127.0.0.1", self.port))
            self.loop, self.ending = asyncio.get_running_loop(), asyncio.Event()
            serving = asyncio.create_task(server.serve_forever())
            while not (listener := getattr(server, "server", None) or getattr(server, "transport", None)):
                await asyncio.sleep(0.001)
            self.port = listener.sockets[0].getsockname()[1]
            ready.set()
            await self.ending.wait()
            listener.close()
            for connection in list(server.active_connections.values()):
                connection.transport.abort()
            await asyncio.sleep(0.01)
            serving.cancel()

        self.thread = threading.Thread(target=asyncio.run, args=[serve()])
        self.thread.start()
        assert ready.wait(60)
        return self

    def __exit__(self, *_):
        self.answering.set()
        self.loop.call_soon_threadsafe(self.ending.set)
        self.thread.join()
