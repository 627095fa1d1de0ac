"""A user's CSV file or workbook, with its dates and numbers as people write them. No tick uses any of it."""
