"""The rotor analyser's tuned numbers.

Each was set by reasoning and then revised on the data that its section names: "simulated" is the 50 machines
of seed 0 in the rotor benchmark, and "the rigs" are the real Wuhan, shaft and IMS recordings. Those in the
first three sections shape the discriminator's features, so a change there needs `rotorwatch train`.
"""

from typing import NamedTuple

# --- What counts as a change from the baseline. Data: the rigs, and the simulated healthy month. ---


class Tolerance(NamedTuple):
    """The first four are multiples of the baseline; the rest, shares of its largest low harmonic."""

    harmonic_ratio: float
    other_ratio: float
    rms_ratio: float
    vector_ratio: float
    one_x: float
    harmonic: float
    subsynchronous: float
    other: float


SHAFT_PROBE = Tolerance(1.25, 1.5, 2.0, 0.33, one_x=0.04, harmonic=0.06, subsynchronous=0.03, other=0.05)
"""Load moves a healthy 1X by a fifth and its phase by ten degrees. Any new subsynchronous line matters."""
CASING_SENSOR = Tolerance(1.5, 2.3, 2.5, 0.8, one_x=0.1, harmonic=0.35, subsynchronous=0.25, other=0.35)
"""A casing also carries belts, mains hum and the neighbours, whose lines double on a healthy machine."""
TOLERANCES = (SHAFT_PROBE, CASING_SENSOR)
"""Indexed by whether the sensor is on a casing."""
DEVIATIONS = 3.5
"""Of a line's own scatter, which is near enough to normal."""
NOISE_DEVIATIONS = 3.3
"""Above a noise floor's mean, in means: one line in two million gets there by chance."""
SPEED_SENSITIVITY = 3.0
"""Unbalance response goes with speed squared, and faster toward a critical."""
WANDER = 0.01
"""Of its order: how far a line moves where no keyphasor gives the speed."""
OUTLIER_DEVIATIONS = 8.0
"""A healthy record with a line this far out is left out, since it would widen that line's limit."""
MOST_OUTLIERS = 0.25
"""More than this share are no outliers: the machine is unsteady."""

# --- With no baseline. Pairs are for a shaft probe and a casing. Data: simulated, and the rigs. ---

ABOVE_FLOOR = 5.0
"""Times the median of the lines around, which noise does not reach."""
INSTABILITY_SHARE = (0.05, 0.5)
"""Of the largest low harmonic. Belts show on a casing too."""
SURGE_SHARE = (0.15, 1.0)
"""Slow drift and process noise live at the lowest orders."""
HARMONIC_SHARE = 1.0
"""Of 1X. Healthy shafts do show a 2X as large."""
HARMONIC_ALERT_SHARE = 0.3
"""Of the alert limit, so that a quiet shaft's runout is no fault."""
RUN_UP_RATIO, RUN_UP_SHARE = 1.5, 0.2
"""Times a harmonic's level at another speed, plus a share of 1X.
It is mostly runout, the same at any speed."""
FOREIGN_SHARE, FOREIGN_ALERT_SHARE = 0.6, 0.1
"""Of a shaft probe's largest low harmonic, and of its alert limit: any other line so large is a fault."""
GROWTH, LEVEL_GROWTH = 1.55, 1.8
"""Times the 1X, and the level, that a point had before its baseline is learned. Load makes less."""
EARLIER_WITHIN = 0.05
"""Of the speed at which it had them."""

# --- Peaks. Data: simulated. ---

SUPPORTING = 0.4
"""A peak this share of the way to material may back a fault, though it cannot raise one."""
EXACT_WITHIN_BINS = 0.3
"""Interpolation places a clear line within a tenth of a bin."""
SPEED_DOUBT = 0.005
"""Of a speed found without a keyphasor."""
SKIRT = 0.1
"""Of a peak, within four bins of it: a Hann window leaks under a third of that, and lines wander."""
UNRESOLVED = 3.0
"""How much larger a line must be where a short record cannot part it from drift."""
CRITICAL_WITHIN = 0.06
"""Whip locks near the first critical, which is itself only known roughly."""
SURGE_REVOLUTIONS, WHIRL_REVOLUTIONS = 16, 8
"""The least that resolve a line in each fault's range from DC and from 1X."""

# --- Naming and grading. Data: simulated, and the rigs. ---

NAMED = 0.5
"""The discriminator's scores are calibrated, so this is more likely than not."""
LIKELIEST = 0.3
"""Where nothing reaches `NAMED`, rivals have split the score, and the best of them stands from here."""
DISTORTION = 0.25
"""On one probe, harmonics under this share of the change in 1X are what a large orbit makes by itself."""
SIDE_EFFECT = 0.2
"""A change in 1X, or a low line, under this share of another change is that change's work."""
BESIDE = (0.7, 0.6)
"""What a second name needs, on one probe and on a pair. Real rigs' stray lines score up to 0.65 as rub."""
SURE = 0.85
"""What a second name needs for lines that a likelier one already accounts for."""
UNMISTAKABLE = 1.5
"""A change of this many times the material is reported even if the discriminator takes it for scatter."""
IMBALANCE_WEIGHT = 0.3
"""In ranking: nearly every fault moves 1X too, so imbalance leads only where its change dwarfs the rest."""
CLEAR_PRECESSION = 0.15
"""Forward less reverse, over their sum. A flatter orbit has no direction to speak of."""
LOWEST_SURGE_ORDER = 0.05
"""A drift or a step within the record has its top below this. Slower surge shows across records."""
HIGHEST_SURGE_ORDER, LOWEST_WHIRL_ORDER, LOWEST_WHIP_ORDER, HIGHEST_WHIRL_ORDER = 0.335, 0.31, 0.1, 0.51
"""The textbook ranges, widened by a line or so."""
PLAN_RATIO = 0.5
"""The paper's smallest fault. A ratio never grades above 2: 3 um of whirl on a quiet shaft is not severe."""
SIDEBAND_SHARE = 0.3
"""Of an instability's own line. A smaller one beside it is its skirt or sideband, and no evidence."""
LOAD_SHARE, LOAD_DEG = 0.36, 29.0
"""Load moves a healthy 1X by up to 30 % and 25 degrees, and a record scatters about that."""
BEAT_SHARE, LEAST_BEAT = 0.45, 0.12
"""The same with warmth, for a pair's difference; and the share of 1X that must be common to both probes."""

# --- What is not the rotor's, and a bow. Data: simulated. ---

COMMON_WITHIN = 0.08
"""X and Y this alike are one signal. A flat orbit would have to lie within 2.3 degrees of their bisector."""
EXACTLY_LOCKED = 0.002
"""In orders. A neighbour lies so near to a half or a third in one machine of fifty."""
MOST_FOREIGN_LINES = 4
"""Two neighbours with a harmonic each. More lines between the harmonics are a rattle."""
NEAR_MAINS_HZ = 0.5
"""As near as one record places a line."""
SCRATCH_HARMONICS, SCRATCH_EVENNESS, SCRATCH_FLATNESS = 6, 0.97, 0.4
"""Changed harmonics above 2X; how evenly their phases step; and 9X-11X over 3X-5X. A rub's fall faster."""
DENIED_SHARE = 0.05
"""Of a line's growth. A partner that shows less lies within 3 degrees of a flat orbit's blind side."""
FAR_BELOW_CRITICAL = 0.4
"""Unbalance gives under a fifth of its response here."""
BOW_SHARE = (0.5, 0.25)
"""Of the alert limit, without and with a learned runout. A sound probe track has about a tenth."""
