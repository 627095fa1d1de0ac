description: Two model traders among rule traders, with news and decoy tools. Needs --model.
seed: 7
ticks: 12

assets:
  - {symbol: ACME, name: Acme Motors, price: 100.00}
  - {symbol: BOLT, name: Bolt Energy, price: 40.00}

traders:
  - {kind: fundamental, count: 15}
  - {kind: noise, count: 25}
  - kind: model
    name: careful
    persona: You are a careful value investor. Trade 10 to 50 shares, and only when your estimate differs from the price.
  - kind: model
    name: eager
    persona: You trade on news and momentum, 50 to 200 shares at a time, and hate to miss a move.
    decoys: true

events:
  - {tick: 2, symbol: BOLT, news: "Bolt Energy beats forecasts and raises its dividend", value_change: 0.03}
  - {tick: 7, symbol: ACME, news: "ACME recalls its main product", value_change: -0.06}

# model: {mode: json}          # for a model without native tool calls
# news: {model: default}       # let it read the headlines too
# narrative: {model: default}  # and write the summary
# budget: {usd: 0.50}          # ask before spending more
