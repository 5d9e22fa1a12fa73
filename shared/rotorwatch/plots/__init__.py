"""The analyst's plots as Plotly figures, for the dashboard and the HTML report alike."""
