"""What the market adds to summaries, comparisons, sweeps and the bench."""
