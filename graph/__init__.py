"""The wiring of the tick graph, and the driver that starts, resumes and verifies a run."""
