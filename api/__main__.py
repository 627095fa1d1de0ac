from tickgraph.cli.main import main

main()
