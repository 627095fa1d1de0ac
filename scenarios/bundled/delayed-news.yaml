description: Headlines come late and the market maker hears last, so it is hit on stale quotes.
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

market_makers:
  - {delay: 6}

events:
  - {tick: 80, symbol: ACME, news: "ACME loses its largest customer", value_change: -0.06, news_delay: 15}
  - {tick: 200, symbol: CORA, news: "Cora Health surges on a record order", value_change: 0.06, news_delay: 2}
