"""The position analyser's tuned numbers. They are set by reasoning and checked on simulation alone."""

SHIFT_ALERT_SHARE = 0.5
"""Of a thrust probe's alert limit. Load moves a healthy rotor within its float."""
SHIFT_UM = 150.0
"""The same, where the site gives no limits."""
PLAN_SHIFT = 1.5
"""Times the least shift that counts, for grade 2."""
DEVIATIONS = 5.0
"""Of the scatter that commissioning saw."""
