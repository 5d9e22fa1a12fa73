"""The guards' numbers. The zones are after ISO 20816-3; the rest are reasoned, and checked on simulation."""

SHAFT_ZONES_UM = (9000.0, 13200.0)
"""Where zones C and D start, peak-to-peak, over the root of the running speed in rpm."""
CASING_ZONES_MM_S = ((7.1, 11.0), (4.5, 7.1), (2.8, 4.5))
"""The same for a large machine on a flexible foundation; a medium or a rigid one; a medium and rigid one."""
MEDIUM_KW = 300.0
"""With no power given a machine counts as large: a fallback should err toward silence."""
SIGNIFICANT_CHANGE = 0.25
"""Of the alert limit, also after ISO 20816."""
DEVIATIONS = 4.0
"""A machine commissioned near or above a zone may scatter by this much. One record over it is an alert."""
PEAKY_SPAN = 4.2
"""Times the RMS. Two equal tones span 4, so a record that spans more may owe its level to a spike."""
SPIKE_SHARE = 0.05
"""Taking the spikes out must lower the level by this much, or they were only its noise."""
