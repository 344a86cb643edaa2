"""A run drawn as text, as HTML and in a form."""
