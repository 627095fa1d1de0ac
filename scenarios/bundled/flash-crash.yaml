# Does a 4% fall in value become a crash when holders have borrowed, and do circuit breakers help? No price is scripted.
#
#   tickgraph sweep flash-crash --seeds 20 --vary 'traders.0.borrowed=[0.87,0.9],0' --vary breakers=false,true
description: Bad news meets holders who bought on margin. Do their margin calls cascade, and do circuit breakers help?
seed: 1003   # one that crashes; a sweep plays its own seeds
ticks: 120

assets:
  - {symbol: ACME, name: Acme Motors, price: 100.00, volatility: 0.0007}

traders:
  - {kind: leveraged, count: 40, shares: 1800, borrowed: [0.87, 0.9]}   # called after a fall of 2.2% to 5.4%
  - {kind: fundamental, count: 20, order_size: [0.01, 0.02]}
  - {kind: momentum, count: 15}
  - {kind: noise, count: 60}

market_makers:   # it trusts the market more than its research, and backs away as its inventory grows
  - {research_weight: 0.25, skew: 0.05, levels: 4, delay: 0}

events:
  - {tick: 25, symbol: ACME, news: "Acme Motors warns of a fall in profit", value_change: -0.04}

risk: {max_leverage: 10, max_drawdown: 1}
breakers: false
