# What do a few faster or better-informed traders do to everyone else? In the sweep's first arm they know no more
# than the many, and in every arm they have the same cash and strategy.
#
#   tickgraph sweep few-strong-agents --seeds 20 --vary traders.0.research_delay=3,0 --vary traders.0.research_error=0.003,0.0001
description: Four traders learn of value sooner and more exactly than the rest. Who pays for it?
seed: 1
ticks: 60

assets:
  - {symbol: ACME, name: Acme Motors, price: 100.00}

traders:
  - {kind: fundamental, name: few, count: 4, cash: 1000000, delay: 0, research_delay: 0, research_error: 0.0001}
  - {kind: fundamental, name: many, count: 40, delay: 0, research_delay: 3, research_error: 0.003}
  - {kind: noise, count: 50}
