workflow: team
description: "Not a market: a software team builds SQL reports, with reviews, CI, releases and real bugs."
seed: 1
ticks: 40
developers: 3
review: true
change_rate: 0.3
seats: {}  # such as {developer-1: {model: default}, reviewer: {factory: "agent.py:build"}}
