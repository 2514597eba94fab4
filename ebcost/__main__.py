"""`python -m ebcost` is the `ebcost` command."""

from ebcost.cli import main

if __name__ == "__main__":
    main()
