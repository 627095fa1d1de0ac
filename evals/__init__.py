"""Trajectory scores, comparisons, sweeps and the bench, for any workflow. One can add to them with an `Analysis`."""
