"""The numbers of persistence and change over time. They are reasoned, and checked on simulation alone."""

# --- Persistence. Data: the healthy month, and flicker at every rhythm. ---

VOTE_LIFE_S = 900.0
"""Nine records a minute apart all vote, and an hourly one stands alone."""
BOUTS = 3
"""A fault that comes this often within the votes stands without a majority."""
FROZEN_REPEATS = 2
"""One repeat may be a source sending again after a reconnect."""
SURE = 0.9
"""A named fault this confident needs no second sighting, even at grade 1."""
CONFIRM_AFTER_S = 10.0
"""Anything more doubtful, and a bad signal, must be seen again this much later."""
FORGET_AFTER_S, FORGET_AFTER_RECORDS = 600.0, 3
"""Once both have passed without it, a sighting no longer counts."""
RELAPSE_HOLDS = 8
"""A point that gets worse within this many holds of recovering is flickering, and its hold doubles."""
MAX_HOLD_FACTOR = 16

# --- Changes of speed. Data: starts and stops of a minute to an hour, at every data rate. ---

SPEED_STEP = 0.015
"""More than the error of a speed found without a keyphasor."""
SPEED_JUMP = 0.15
"""Between two records, however far apart: the machine has only just got here."""
NEXT_STEP_S, NEXT_SLOW_STEP_S = 5.0, 120.0
"""A ramp that goes on takes its next step within this time; a slow start or stop, within that."""
PASSAGE_S = 600.0
"""A step that took longer shows nothing of what the speed is doing now."""
WHIP_SPEED_CHANGE, WHIP_HZ_WITHIN = 0.04, 0.015
"""Whirl follows the speed. A line that stays this close while the speed changes by more is whip."""

# --- Deep surge. Data: simulated surge cycles, and load steps. ---

SWINGS = 4
"""Two whole cycles. A load step is one swing, and a passing upset two."""
SWINGS_WITHIN_S = 8.0
"""Two cycles at 0.3 Hz, with room for the records' spacing."""
SURGE_HOLD_S = 30.0
"""A compressor that has just surged is not healthy between cycles."""
AXIAL_SWING_UM = 30.0
RADIAL_SWING_UM = 12.0
"""Well above what load and temperature move a shaft within seconds."""
BURST_RATIO = 2.0
"""Of the overall level."""
BURST_SHARE = 0.2
"""Of 1X: a line in the surge range that comes and goes by this much."""
SURGE_GRADE = 3
"""Every cycle throws the rotor against its thrust bearing."""

# --- Lines that are not the rotor's. Data: simulated mains and neighbours, beside whirl at every order. ---

NEAR_MAINS_HZ, MAINS_WITHIN_HZ, MAINS_RECORDS = 0.7, 0.1, 16
"""One record places a line to about the first. The grid keeps within the second, over half of so many."""
AWAY_FROM_CRITICAL = 0.25
"""Whip may lock this far from a first critical that is only roughly known."""
LOCKED_WITHIN = 0.003
"""Of a multiple of 1/2X or 1/3X, in orders. At 6,000 rpm a rub lies on the mains."""

# --- The 1X and 2X vectors. Data: seed 0 of the benchmark of faults over time. ---

SAMPLE_EVERY_S = 5.0
LOAD_STEP = 0.06
"""Of a load's value. More is another operating point."""
STEP_SHARE, STEP_WITHIN_S = 0.6, 120.0
"""Of the whole change, between two records this close. No unmeasured change of load is so quick."""
CORNER_SHARE, LEAST_CORNER_UM, CORNERS = 0.1, 1.0, 200
"""Of 1X, and peak-to-peak: a move that a record's scatter does not make."""
BENDS_DEG, TURN_CORNERS = (-45.0, 110.0), 8
"""Each bend of a spiral, with room for scatter. What load moves goes back the way that it came."""
SPIRAL_PERIODS_S = (120.0, 8 * 3600.0)
"""A beat with a neighbour is quicker, and a day's warming and cooling is slower."""
MARCH_SPACING_S, MARCH_WIDEST_S, MARCH_SAMPLES, MARCH_PARTS = 1800.0, 4 * 3600.0, 480, 6
"""Ten days, thinned until it spans eighty, and judged by the medians of six parts."""
MARCH_SPEED = 0.03
"""At another speed the vectors are other vectors."""
CRACK_LEAST_S, CRACK_TURN_DEG = 4 * 86_400.0, 15.0
"""How long both must have moved, so that each part spans most of a day; and how far 2X must have turned."""
CRACK_SHARES, CRACK_TWO_X = (0.12, 0.2), 0.4
"""Their least moves, as shares of 1X; and 2X's as a share of 1X's, since a large imbalance drags 2X along."""
LEAST_STRIDE, SETTLING = 0.08, 0.95
"""Of 2X's whole way, for each of the last three parts; and of its longest earlier stride, for the last."""

# --- 1X over load. Shares are of the baseline's 1X. Data: seed 0 of the same benchmark. ---

BLOCK_S, LONGEST_BLOCK_S, LEARN_S = 600.0, 2 * 3600.0, 2 * 86_400.0
"""Records are averaged in blocks; a gap counts as no more than the second; two daily cycles make a course."""
WARMING_S = 3600.0
"""Casings and foundations follow load about this late."""
RIDGE = 1e-5
"""It halves the weight of a load that varied by a third of a point, which is noise."""
REACH, REACH_A_POINT, FURTHEST_REACH = 0.15, 0.02, 0.65
"""What warmth alone may move 1X by; each point of load besides; and at most, which is 30 % and 25 degrees."""
CELL_LOAD, CELL_SPEED, CELL_BLOCKS = 4.0, 1.0, 6
"""An operating point's width in per cent, and the blocks that it is learned from."""
EVIDENCE_S = 4 * 3600.0
"""A tenth then stands out within six hours, and an upset of an hour does not."""
LASTING, SCATTERS, AT_ONCE = 0.07, 1.5, 0.25
"""The least departure that counts, above what seasons do; the same in scatters; and one record's."""
RELEASE, BEGUN = 0.7, 0.3
"""Of that limit: where a departure is over, and where it is dated from."""
