from ethos.cli import main

main()
