name: assistant
description: A seat for an MCP client, among rule traders. The client starts `tickgraph mcp` with this file.
seed: 7
ticks: 10

assets:
  - {symbol: ACME, name: Acme Motors, price: 100.00}

traders:
  - {kind: fundamental, count: 10}
  - {kind: noise, count: 20}
  - {kind: mcp, name: assistant}
