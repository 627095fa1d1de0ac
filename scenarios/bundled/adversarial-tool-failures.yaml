description: Market data is late, the exchange garbles its answers and crashes, and the order queue overflows.
seed: 1
ticks: 200

assets:
  - {symbol: ACME, name: Acme Motors, price: 100.00}
  - {symbol: BOLT, name: Bolt Energy, price: 40.00}
  - {symbol: CORA, name: Cora Health, price: 250.00}

traders:
  - {kind: fundamental, count: 40}
  - {kind: momentum, count: 15}
  - {kind: contrarian, count: 15}
  - {kind: noise, count: 50}

# The seed chooses each fault's ticks. recovery.json tells what became of each.
faults:
  - {kind: delay, at: read_market_state, count: 3}
  - {kind: malformed_response, count: 4}
  - {kind: crash, at: exchange, count: 3}
  - {kind: overload, capacity: 60, duration: 3, count: 2}
  - {kind: lock}
