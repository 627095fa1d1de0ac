description: Two model traders and a model news interpreter, sized for a small local model.
seed: 7
ticks: 3
assets:
  - {symbol: ACME, name: Acme Motors, price: 100.00}
traders:
  - {kind: fundamental, count: 15}
  - {kind: noise, count: 25}
  - {kind: model, name: careful, max_calls: 6, persona: "You are a careful value investor. Trade 10 to 50 shares."}
  - {kind: model, name: eager, max_calls: 6, decoys: true, persona: "You trade on news and momentum, 50 to 200 shares at a time."}
events:
  - {tick: 2, symbol: ACME, news: "ACME recalls its main product", value_change: -0.06}
news: {model: default}
model: {max_tokens: 120, concurrency: 1, timeout: 300}
