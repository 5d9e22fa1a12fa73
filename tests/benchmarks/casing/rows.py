from typing import NamedTuple


class Row(NamedTuple):
    name: str
    ours: str
    third_octaves: str = ""
    aim: str = ""
    met: bool = True


def share(name, ours, theirs=(), *, least=None, most=None):
    """Of some records, how many something is true of."""
    part = sum(ours) / len(ours)
    aim = f"{least:.0%} or more" if least else f"at most {most:.1%}" if most else ""
    counted = (f"{sum(each)} of {len(each)}" if len(each) else "" for each in (ours, theirs))
    return Row(name, *counted, aim, (least or 0) <= part <= (most or 1))
