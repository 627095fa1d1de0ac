"""Plays the many runs of a bench or a sweep.

`plan_folder` keeps their folder and its plan. `dispatch` hands jobs to a pool of local `workers`, or to a cluster.
There, `supervisor` resumes one run after each injected kill.
"""
