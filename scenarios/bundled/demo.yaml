description: A recall, a change of regime, a desk that runs into the risk gate, and one approval.
seed: 7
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
  - kind: script
    name: desk
    cash: 200000
    orders:
      - {tick: 30, symbol: BOLT, side: buy, quantity: 100, price: 400.00}  # a slip of the finger: rejected
      - {tick: 60, symbol: ACME, side: buy, quantity: 6000, price: 101.00, expires_in: 15}  # too big: cut down

market_makers:
  - {count: 2, delay: [1, 3]}

risk: {max_leverage: 2.0, max_drawdown: 0.10}

events:
  - {tick: 40, symbol: BOLT, news: "Bolt Energy beats forecasts and raises its dividend", value_change: 0.03}
  - tick: 90
    symbol: ACME
    news: "ACME recalls its main product"
    value_change: -0.08
    volatility: 3
    duration: 30
    approval: true
  - {tick: 160, symbol: CORA, news: "Cora Health wins approval for its new drug", value_change: 0.04}
