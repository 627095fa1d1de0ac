description: Providers of liquidity withdraw for sixty ticks, just as bad news arrives.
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
  - {tick: 120, news: "A large broker halts its market making", liquidity: 0.1, duration: 60}
  - {tick: 125, symbol: BOLT, news: "Bolt Energy warns of a steep fall in profit", value_change: -0.05}
