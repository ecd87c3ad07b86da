"""Reading from and writing back to Phoenix."""
