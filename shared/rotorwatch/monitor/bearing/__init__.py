"""Rolling-bearing diagnosis: envelope lines, their baseline, the features and the analyser."""
