"""Many runs: grids, and the local and Ray pools that run them."""
