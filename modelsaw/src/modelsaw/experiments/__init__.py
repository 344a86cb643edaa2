"""`trace`, `roads` and `isolation`: experiments that run an agent many times, and compare runs."""
