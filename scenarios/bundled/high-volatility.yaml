description: Values swing five times as much for a hundred ticks, and move together.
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

events:
  - tick: 100
    news: "Central bank surprises markets with an emergency meeting"
    volatility: 5
    correlation: 0.9
    duration: 100
