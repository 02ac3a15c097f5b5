from bbench.cli import main

main()
