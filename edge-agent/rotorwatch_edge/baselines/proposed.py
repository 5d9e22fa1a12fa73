"""A candidate from a person's word that a period, or one line in it, is normal."""

from pathlib import Path

from rotorwatch.errors import InputError
from rotorwatch.monitor.accepting import accept
from rotorwatch.monitor.commissioning import Commissioned
from rotorwatch.monitor.profile import Profile
from rotorwatch.plant.schema import Machine
from rotorwatch.protocol.messages import Proposal
from rotorwatch.signals.thinning import Thinned
from rotorwatch.signals.waveform import Capture
from rotorwatch_edge.snapshots.recordings import recordings_of

MOST_RECORDINGS, MOST_CAPTURES = 8, 64
"""Enough to learn from, and few enough not to hold up diagnosis."""


def proposed_profile(
    data_dir: Path, machine: Machine, profile: Profile | None, proposal: Proposal
) -> tuple[Profile, Commissioned]:
    """From the recordings of the period. Raises InputError with the reason, as a clause."""
    if profile is None:
        raise InputError("it has no baseline for this to join")
    line = (proposal.point, proposal.order) if proposal.point and proposal.order else None
    if line and line[0] not in {point.name for point in machine.points}:
        raise InputError(f"it has no point named {line[0]}")
    begun = [each for each in recordings_of(data_dir, machine.name) if each.changed_at <= proposal.until]
    within = [each for each in begun if each.changed_at >= proposal.since.replace(microsecond=0)]
    captures: Thinned[Capture] = Thinned(MOST_CAPTURES)
    seen = set()
    # One that began before the period may reach into it.
    for recording in within[:: -(-len(within) // MOST_RECORDINGS) or 1] + begun[len(within) :][:1]:
        for capture in recording.captures():
            if (at := capture.measured_at) and proposal.since <= at <= proposal.until and at not in seen:
                seen.add(at)
                captures.offer(capture)
    if not seen:
        raise InputError("it has no recording of that period")
    return accept(machine, profile, captures.kept, line)
