"""Plays runs on a Dask cluster whose machines share no disk."""
