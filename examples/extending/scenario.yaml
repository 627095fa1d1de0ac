name: extending
extensions: [dip_buyer.py, average_price.py, high_water.py, record_volume.py, news_brake.py, out_of_memory.py]
seed: 1
ticks: 30
assets:
  - {symbol: ACME, price: 100.00}
traders:
  - {kind: fundamental, count: 20}
  - {kind: noise, count: 30}
  - {kind: dip_buyer, count: 5, dip: 0.001}
  - kind: reverter
    count: 5
    expected_trajectory: [read_market_state, query_position, average_price, calculate_risk, submit_order_or_hold, write_event]
events:
  - {tick: 10, symbol: ACME, news: "ACME recalls its main product", value_change: -0.05}
