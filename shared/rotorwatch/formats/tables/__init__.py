"""Rows of cells, from text or a workbook, as records."""
