"""The analyzers that the engine runs, in order. The engine's invariants are tested on each."""

from analytics.alerts.analyzer import AlertAnalyzer
from analytics.api.analyzer import Analyzer
from analytics.cascades.analyzer import CascadeAnalyzer
from analytics.events.analyzer import EventAnalyzer
from analytics.trends.analyzer import TrendAnalyzer
from analytics.volume.analyzer import VolumeAnalyzer

ANALYZERS: tuple[type[Analyzer], ...] = (
    EventAnalyzer,
    VolumeAnalyzer,
    TrendAnalyzer,
    CascadeAnalyzer,
    AlertAnalyzer,
)
