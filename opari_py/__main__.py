from opari_py.cli import main

main()
