"""The bearing paper as published, on Case Western Reserve University's fan-end recordings."""
