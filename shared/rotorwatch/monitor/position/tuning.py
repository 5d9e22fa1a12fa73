"""The position analyser's tuned numbers. They are set by reasoning and checked on simulation alone."""

SHIFT_ALERT_SHARE = 0.5
"""Of a thrust probe's alert limit. Load moves a healthy rotor within its float."""
SHIFT_UM = 150.0
"""The same, where the site gives no limits."""
PLAN_SHIFT = 1.5
"""Times the least shift that counts, for grade 2."""
DEVIATIONS = 5.0
"""Of the scatter that commissioning saw."""
JOURNAL_UM, WIPED_UM = 100.0, 250.0
"""A journal's move along one probe for grades 2 and 3: 0.8 V and 2 V of gap. Speed, load and warmth move a
healthy one by some 50 um, and a wiped bearing loses a quarter of a millimetre or more."""
OFF_SPEED_UM = 75.0
"""More room at a speed that commissioning did not see, since the oil film lifts the journal."""
LEAST_GAP_UM = 200.0
"""A waveform whose mean is further from zero than this has kept its gap. No probe works any closer."""
