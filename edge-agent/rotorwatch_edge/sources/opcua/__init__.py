"""Waveforms and static values from an OPC UA server, by subscription to the nodes that the config names."""

from rotorwatch_edge.sources.opcua.session import run
from rotorwatch_edge.sources.opcua.settings import Settings

__all__ = ["Settings", "run"]
