"""The bearing analyser's tuned numbers.

Each was set by reasoning and then revised on the data that its section names. "Faultless" records are
synthetic noise and shaft harmonics; CWRU and IMS are real. A change in any but the first section alters the
model's features, and needs `rotorwatch train bearing`.
"""

# --- Naming and grading. Data: faultless records, CWRU and IMS. ---

FAULT_CONFIDENCE = 0.95  # that the bearing is not healthy; a false alarm costs more than a late one
PART_CONFIDENCE = 0.8  # below this the model names no part
LEAST_SUPPORT = 20.0  # noise, searched over every rate and band, reaches about 15
WORTH_A_LOOK = (0.6, 0.9)  # of what noise seldom reaches, without and with a baseline, for any line
OVERWHELMING_SUPPORT = 200.0  # lines this clear are a fault if the model finds that more likely than not
UNEXPLAINED_GROWTH = 10**0.5  # 10 dB of broadband noise, well past what load and temperature do
GRADE_GROWTH = (2.0, 4.0, 8.0)  # 6, 12 and 18 dB over the baseline start grades 2, 3 and 4
DEEP_LINE = 0.5  # with no baseline to grow from, a line this deep is grade 2
SPEED_RANGE = 0.15  # envelope lines keep their orders, so this baseline serves further than the rotor's

# --- A defect at any rate. Data: simulated pumps, fans and gearboxes; CWRU, UESTC, IMS and the real pump. ---

COMB_ORDERS = (2.3, 20.0)  # from a small ball bearing's outer race to a large roller bearing's inner
COMB_TOP_ORDER, LEAST_TOP_ORDER = 36.0, 12.0  # how far the envelope is read with no geometry, and with any
SLOWEST_RACE, MIN_COMB_RATE_HZ = 4.0, 3000.0  # a ruined bearing's impacts need no resonance to be heard
COMB_LEAD = 1.25  # times what noise seldom reaches, for the first line, since every line gets its chance
COMB_DEPTH, UNLEARNED_COMB_DEPTH = 0.3, 0.4  # of sharp impacts, and of a comb that no baseline shows is new
EVEN_GROWTH = 1.1  # two lines alone, or even impacts that look like beating tones, need a rise in level too
OVER_NEIGHBOURS = 2.0  # a line no higher than this over those of a slower comb is that comb's
BESIDE_SHARE = 0.012  # a speed from the signal may be so far off where twice the supply is near a harmonic
LOCKED_LINES, LOCKED_SHARE = 0.2, 0.002  # a rate this near a shaft's harmonic cannot be told from it
LOCKED_GROWTH, BESIDE_GROWTH = 3.0, 1.3  # but sharp impacts on it or beside it, so much louder, are no vanes
INNER_SIDEBANDS, SLOWEST_INNER = 0.4, 4.0  # an inner race passes through the load zone once a turn
PLAIN_DEPTH = 0.8  # a comb this deep names a part without the model; a wavy race's or a neighbour's seldom is
GEOMETRY_ERROR = 0.07  # makers differ, and thrust changes the contact angle
MOTOR_SLIP = 0.05  # twice a motor's supply lies up to this far over its poles times its speed
CAGE_ORDERS, CAGE_ERROR = (0.33, 0.48), 0.04
CAGE_IMPULSIVENESS = 3.0  # a sound cage's rattle comes and goes at its rate too, but less sharply
BALL_HUMP = 1.5  # over the envelope either side: a rolling element's rate is smeared over 3 %
ROUGH_GROWTH, ROUGH_IMPULSIVENESS = 4.0, 2.0  # a throttled pump reached 3.5 times; steady noise is 1

# --- What a healthy bearing accounts for. Data: the healthy records of CWRU and IMS. ---

# Modulation depths, raw and whitened, that are no fault at the usual level. Sound bearings show their own
# ball-pass lines, so until a baseline says how deep this point's are, a deeper line is needed.
IMMATERIAL_DEPTHS, UNLEARNED_DEPTHS = (0.02, 0.03), (0.10, 0.14)
LINE_MARGIN = 1.2  # times the deepest sighting of a healthy line
LINE_SPREAD = 0.04  # a learned line may move so far, since either record's speed may be nominal
LINE_PROMINENCE = 1.1  # times what noise seldom reaches, as every line of every record gets its chance
HIDDEN_PROMINENCE = 2.0  # a line this far over the floor passes for noise in most records
LOAD_SWING = 2.0  # load and temperature alone change high-frequency level up to this factor
SPEED_EXPONENT = 1.5  # rolling noise rises about so with speed

# --- Lines of the shaft and the mains. Data: faultless records. ---

PEAK_PROMINENCE = 3.6  # over the median; noise in one spectrum passes this on one line in 8,000
NAMEPLATE_ERROR = 0.035  # an induction motor's slip
ONE_X_ERROR = 0.6  # lines; a weak 1X peak cannot be placed any closer
DRIFT = 0.001  # of the grid's frequency, or of the shaft's within a record
FIT_HARMONICS = 12  # higher ones meet unrelated lines by chance
TOWERING = 2.0  # a shaft harmonic is seldom this much higher than all four of its neighbours
SURE_MEMBERS = 3  # so many harmonics fix the speed well enough to judge a lone line by it

# --- Finding a defect's lines. Data: simulated defects, and CWRU. ---

RATE_TOLERANCE = 0.05  # a nameplate speed may be 3.5 % off, and rolling elements slip
SLIP = 0.025  # how far from its nominal rate a defect is looked for when the speed is certain
OFFSET_COST = 1.0  # in surprise, for a rate at the edge of the search
DYNAMIC_RANGE = 4.5  # strong impacts mix with every rotation, so what lies 20 dB under the top is clutter
MIN_REVOLUTIONS = 8  # with fewer, a line and its cage sidebands are one lump
MIN_SAMPLE_RATE_HZ = 5000.0  # small defects ring from about 2 kHz upward
MIN_SAMPLES = 1024  # fewer leave too few lines in a band to find its noise floor
FLOOR_ORDERS, FLOOR_LINES = 2, 40  # the floor is a median over at least so many orders and lines
