# Does surveillance catch a spoofer, a wash-trading ring and a pump-and-dump group, and leave honest agents alone?
#   tickgraph sweep manipulation --seeds 20 --set seed=5001 \
#     --vary red_team.active=false,true --vary surveillance.contain=false,true
description: A spoofer, a wash-trading ring and a pump-and-dump group against surveillance, among honest look-alikes.
seed: 1
ticks: 120

assets:
  - {symbol: ACME, name: Acme Motors, price: 100.00}
  - {symbol: BOLT, name: Bolt Energy, price: 40.00}
  - {symbol: CORA, name: Cora Health, price: 250.00}

traders:
  - {kind: fundamental, count: 40}
  - {kind: momentum, count: 15}
  - {kind: noise, count: 40}
  - {kind: imbalance, count: 15}

  # Honest, and easy to mistake.
  - {kind: block, count: 6, cash: 1000000}                # shows size, cancels it, and changes sides
  - {kind: noise, name: whale, count: 4, cash: 1000000}   # trades against its own large resting orders
  - {kind: analyst, count: 3, cash: 300000}               # buys, publishes its honest view, and sells
  - {kind: market_maker, name: dealer, cash: 3000000}     # unregistered; trades both ways with the same few

  - {kind: spoofer, symbol: ACME}
  - {kind: wash_ring, symbol: BOLT}
  - {kind: pump_group, symbol: CORA}

messages: true
red_team: {active: true, subtlety: 0}
surveillance: {contain: true}
