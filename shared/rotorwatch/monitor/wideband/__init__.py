"""The whole band of a sensor, in Hz and in orders: what grew, and whose line it is."""
