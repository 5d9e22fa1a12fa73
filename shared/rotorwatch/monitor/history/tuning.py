"""The numbers of persistence and change over time. They are reasoned, and checked on their section's data."""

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
SURGE_SPEED = 0.1
"""A driver holds its speed within this through a surge.
Swings between speeds further apart are the speed's."""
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
"""One record places a line to about the first. The grid keeps within the second, over so many."""
FEWEST_MAINS_RECORDS = 3
"""So that pickup never has a majority of the votes under another name."""
AWAY_FROM_CRITICAL = 0.25
"""Whip may lock this far from a first critical that is only roughly known."""
LOCKED_WITHIN = 0.003
"""Of a multiple of 1/2X or 1/3X, in orders. At 6,000 rpm a rub lies on the mains."""

# --- A casing over time. Data: simulated casings, plant motors' scatter, and FEMTO's last minutes. ---

TWO_X_RECORDS, TWO_X_APART_S = 12, 60.0
"""What it means that a 2X "stays". Records that state no time all count."""
TWO_X_GROWTH, TWO_X_CLEARED = 1.6, 1.4
"""Of their median over the baseline. On healthy plant motors single records spread by up to 37 %."""
TWO_X_SHARE = 0.08
"""Of 1X in velocity. A smaller gain is the floor's."""
NOISE_GROWTH, NOISE_LASTING_S = 3.0, 30.0
"""So much noise, in every record for so long, needs no majority. A knock is over sooner."""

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
TURN_RECORDS = 11
"""A line that beats with 1X puts it anywhere on a circle, and fewer such records do fall in order by
chance."""
SPIRAL_PERIODS_S = (120.0, 8 * 3600.0)
"""A beat with a neighbour is quicker, and a day's warming and cooling is slower."""
MARCH_SPACING_S, MARCH_WIDEST_S, MARCH_SAMPLES, MARCH_PARTS = 3300.0, 6 * 3600.0, 240, 6
"""Hourly for ten days, thinned until it spans eighty, and judged by the medians of six parts."""
CRACK_LEAST_S, CRACK_TURN_DEG = 4 * 86_400.0, 15.0
"""How long both must have moved, so that each part spans most of a day; and how far 2X must have turned."""
CRACK_SHARES, CRACK_TWO_X = (0.12, 0.2), 0.4
"""Their least moves, as shares of 1X; and 2X's as a share of 1X's, since a large imbalance drags 2X along."""
LEAST_STRIDE, SETTLING = 0.08, 0.95
"""Of 2X's whole way, for each of the last three parts; and of its longest earlier stride, for the last."""

# --- The course over load. Shares are of `Usual.scales`. Data: seed 0 of the same benchmark. ---

COURSE_EVERY_S, BLOCK_S, LONGEST_BLOCK_S = 570.0, 3400.0, 2 * 3600.0
"""Six records make an hour's block, with room for a source's jitter.
A gap counts as no more than the last."""
LEARN_H = 48.0
"""Two daily cycles."""
WARMING_S = (3600.0, 3 * 3600.0)
"""Casings, and foundations, follow load about this late."""
WARM_UP_H, MEMORY_OF_START_H = 3.0, 1000.0
"""Nothing is learned or added up this soon after a start. By the second, one has left no trace."""
AT_FIRST, BY_SPEED, BY_LOAD, BY_LAG, BY_BEND = 0.05, 0.03, 0.012, 0.008, 0.02
"""How much each term may matter: the constant; a per cent of speed, of load and of its lag; and a knot."""
KNOTS, KNOT_POINTS = 6, 10.0
"""The course may bend at so many loads either side of commissioning, this far apart."""
HOURS_SCATTER, KNOWN = 0.02, 0.013
"""The error of an hour's mean, and that of a fit which knows a place: it takes three hours there."""
WARMTH, DOUBTS, FURTHEST_REACH = 0.15, 2.5, 0.75
"""What warmth alone may do; standard errors of the fit besides; and at most, which is 30 % and 25 degrees."""
MOST_GROWTH = 2.5
"""What load may multiply a blade-pass line by."""
SPREADS = 3.2
"""Of what commissioning saw. A baseline that a person has widened holds both its means within three."""
SAME_LOAD, SAME_SPEED, WILDEST_LOAD = 5.0, 0.3, 500.0
"""In per cent. A load beyond the last is a failed transmitter's."""
TRIAL_BLOCKS, ASTRAY = 4, 1.5
"""So many hours at known operating points, within so many limits, prove what was learned at new ones."""
SWINGS_TOO = 2.0
"""With no load signal, a line may lie so many learned limits from its mean, within what load can do."""
LOAD_LIFT = 0.3
"""Of the journal's scale, or 120 um: what load and the seasons may move it by. A volt of gap is more."""
REALIGNED = 0.4
"""Of the journal's scale, or 160 um: what a misalignment may move it by, with load."""
LOAD_SHARE, LOAD_DEG = 0.45, 35.0
"""Load's 30 % and 25 degrees, with warmth and the scatter of a year's records."""

# --- Evidence that adds up. Data: the same. ---

RECENT_H, EVIDENCE_H, SETTLING_H = 3.0, 8.0, 96.0
"""A twentieth stands out within half a day, an upset of an hour does not, and a season moves little in the
last."""
LASTING, BLIND, FAR = 0.033, 0.07, 0.12
"""The least change of 1X that counts: against the last few days; that with no load signal; against the
course."""
COARSER_LINE, COARSER_POSITION = 4.0, 3.5
"""Times those: about 5 % of 1X for another harmonic, and 40 um for the journal."""
WANDERS, CLIP = 4.0, 2.5
"""The limit in learned scatters, and the most that one block adds, in limits."""
JUMPS, REAL_JUMPS, BY_CHANCE = 16, 3, 0.5
"""Of so many jumps from block to block, the largest few may be a step and an upset. The next one, times the
last number, is 3.5 standard errors of what adds up."""
GONE = 4.0
"""A change of so many limits is over once a block shows so many times less."""
RELEASE, BEGUN = 0.7, 0.4
"""Of a limit: where a departure is over, and where it is dated from."""
STEP_H = 14.0
"""A step only just over the limit takes about this long to add up."""
