"""The station's figures, for Prometheus."""

from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from .service import Station

GAUGES = {"connected": "1 while the {} is connected", "size": "The bytes that the {} holds"}


class Metrics(Collector):
    def __init__(self, station: Station) -> None:
        self._station, self._registry = station, CollectorRegistry()
        self._registry.register(self)

    def collect(self) -> Iterator[Any]:
        parts = CounterMetricFamily(
            "keen_parts", "Parts, through all restarts", labels=["product", "outcome"]
        )
        for job, outcome, count in self._station.index.totals():
            parts.add_metric([job, outcome], count)
        yield parts
        yield CounterMetricFamily("keen_alarms", "Alarms since the start", self._station.alarm_count)
        yield GaugeMetricFamily("keen_running", "1 while the pipeline runs", self._station.is_running)
        for name, stats in self._station.stats().items():
            for key, value in stats.items():
                if key in GAUGES:
                    yield GaugeMetricFamily(f"keen_{name}_{key}", GAUGES[key].format(name), value)
                else:
                    yield CounterMetricFamily(
                        f"keen_{name}_{key}", f"The {name}'s {key}, since the start", value
                    )

    def text(self) -> bytes:
        return bytes(generate_latest(self._registry))
