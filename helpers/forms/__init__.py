"""`playground()`: a form around an agent. A package of that name would hide the function."""
