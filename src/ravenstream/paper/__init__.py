"""Hayes and Kanan (2021): their orders, setting and published figures, each written once."""
