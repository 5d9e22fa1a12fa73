"""From captures to rows with their levels, spectra, signal quality and operating state."""
