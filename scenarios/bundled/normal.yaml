description: An ordinary market with no scripted shock; the baseline for the others.
seed: 1
ticks: 300

assets:
  - {symbol: ACME, name: Acme Motors, price: 100.00}
  - {symbol: BOLT, name: Bolt Energy, price: 40.00}
  - {symbol: CORA, name: Cora Health, price: 250.00}

traders:
  - {kind: fundamental, count: 40}
  - {kind: momentum, count: 15}
  - {kind: contrarian, count: 15}
  - {kind: noise, count: 50}
