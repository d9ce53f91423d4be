from council_gateway.cli import main

main()
