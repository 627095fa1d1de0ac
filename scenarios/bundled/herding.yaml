# What happens to the market as more of its traders think alike? Their number, cash and activity stay the same.
#
#   tickgraph sweep herding --seeds 20 --vary traders.0.like_minded=0,0.5,1
description: Sixty traders act on opinions, and half of them hold the same one. What does agreement do to the market?
seed: 1
ticks: 60

assets:
  - {symbol: ACME, name: Acme Motors, price: 100.00}

traders:
  - {kind: sentiment, count: 60, like_minded: 0.5}
  - {kind: fundamental, count: 30}
  - {kind: noise, count: 50}
